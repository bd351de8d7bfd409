-- Where the time of each device goes: kernels, ops, modules, steps, launches and idle gaps.
.default top=10

-- Device time, the devices that compute least first
-- Plot: bar
-- Needs: device_work
WITH shares AS (
  SELECT *, computation_ms / nullif(total_ms, 0) AS share FROM gpu_timeline
)
SELECT label, g.trace_id, g.device, round(computation_ms, 3) AS computation_ms,
  round(exposed_comm_ms, 3) AS exposed_comm_ms, round(exposed_memcpy_ms, 3) AS exposed_memcpy_ms,
  round(idle_ms, 3) AS idle_ms
FROM shares g JOIN traces t ON t.trace_id = g.trace_id
-- Nsight Compute records no start times.
WHERE format NOT LIKE 'ncu-%'
ORDER BY share, g.trace_id, g.device
LIMIT $top;

-- Launches as Nsight Compute measured them, the longest kernels first
-- Needs: kernel_metrics
SELECT * EXCLUDE (dur, first_id) FROM _profiled_kernels
ORDER BY dur DESC, first_id
LIMIT $top;

-- Device time by category, over all traces
-- Plot: bar
-- Needs: device_work
SELECT category, round(sum(dur) / 1e6, 3) AS total_ms,
  round(100.0 * sum(dur) / nullif(sum(sum(dur)) OVER (), 0), 1) AS gpu_pct
FROM kernels
GROUP BY category
ORDER BY total_ms DESC, category;

-- Kernels by short name, over all traces
-- Needs: device_work
WITH by_name AS (
  SELECT kind, name, count(*) AS count, count(dur) AS timed_count, sum(dur) AS dur, max(dur) AS max_dur
  FROM kernels
  GROUP BY kind, name
),
sums AS (
  SELECT kind, kernel_label(name) AS name, sum(count) AS count, sum(timed_count) AS timed_count, sum(dur) AS dur,
    max(max_dur) AS max_dur
  FROM by_name
  GROUP BY kind, kernel_label(name)
)
SELECT count, round(dur / 1e6, 3) AS total_ms, round(100.0 * dur / nullif(sum(dur) OVER (), 0), 1) AS gpu_pct,
  round(dur / 1e3 / nullif(timed_count, 0), 1) AS mean_us, round(max_dur / 1e3, 1) AS max_us, kind, name
FROM sums
ORDER BY dur DESC, name, kind
LIMIT $top;

-- Device time by op, over all traces
-- Needs: device_work, ops
WITH sums AS (
  -- Added as whole nanoseconds, so that the order of the files cannot change a digit.
  SELECT op, sum(count) AS count, sum(kernel_count) AS kernel_count, sum(round(gpu_us * 1e3)) AS dur
  FROM op_summary
  GROUP BY op
)
SELECT count, kernel_count, round(dur / 1e6, 3) AS gpu_ms,
  round(100 * dur / nullif(sum(dur) OVER (), 0), 1) AS gpu_pct, coalesce(op, '(no launch recorded)') AS op
FROM sums
ORDER BY dur DESC, op
LIMIT $top;

-- Device time by module in the forward pass, over all traces
-- Needs: device_work, modules
SELECT sum(count) AS count, round(sum(round(gpu_us * 1e3)) / 1e6, 3) AS gpu_ms,
  round(sum(round(self_gpu_us * 1e3)) / 1e6, 3) AS self_gpu_ms, module
FROM module_summary
GROUP BY module
HAVING max(gpu_us) > 0
ORDER BY self_gpu_ms DESC, gpu_ms DESC, module
LIMIT $top;

-- Profiler steps, the slowest first
-- Needs: steps
SELECT step, count(*) AS trace_count, round(min(dur) / 1e6, 3) AS min_host_ms,
  round(max(dur) / 1e6, 3) AS max_host_ms, round(min(gpu_dur) / 1e6, 3) AS min_gpu_ms,
  round(max(gpu_dur) / 1e6, 3) AS max_gpu_ms, max(kernel_count) AS max_kernel_count
FROM steps
GROUP BY step
ORDER BY max_host_ms DESC, step
LIMIT $top;

-- Why streams wait, those with the most gaps first
-- Needs: device_work
SELECT g.trace_id, g.device, stream, count(*) AS gap_count, round(sum(dur) / 1e6, 3) AS total_ms,
  round(sum(dur) FILTER (WHERE cause = 'host_wait') / 1e6, 3) AS host_wait_ms,
  round(sum(dur) FILTER (WHERE cause = 'kernel_wait') / 1e6, 3) AS kernel_wait_ms,
  round(sum(dur) FILTER (WHERE cause = 'other') / 1e6, 3) AS other_ms, round(max(dur) / 1e6, 3) AS longest_ms
FROM idle_gaps g JOIN traces t ON t.trace_id = g.trace_id
WHERE format NOT LIKE 'ncu-%'
GROUP BY g.trace_id, g.device, stream
ORDER BY gap_count DESC, total_ms DESC, g.trace_id, g.device, stream
LIMIT $top;

-- Launch calls: their time on the host, and the work that they start
-- Needs: device_work
SELECT name, count(*) AS count, round(sum(dur) / 1e6, 3) AS host_ms, round(sum(gpu_dur) / 1e6, 3) AS gpu_ms,
  count(*) FILTER (WHERE gpu_dur < dur) AS shorter_than_call_count,
  round(sum(delay_dur) / 1e3 / nullif(count(delay_dur), 0), 1) AS mean_delay_us
FROM launches
GROUP BY name
ORDER BY host_ms DESC, name
LIMIT $top;

-- Copies and fills
-- Needs: device_work
SELECT kind, count(*) AS count, round(sum(dur) / 1e6, 3) AS total_ms, sum(bytes) AS bytes,
  round(CAST(sum(bytes) FILTER (WHERE dur IS NOT NULL) AS DOUBLE)
    / nullif(sum(dur) FILTER (WHERE bytes IS NOT NULL), 0), 1) AS gb_per_s
FROM kernels
WHERE kind IN ('memcpy_h2d', 'memcpy_d2h', 'memcpy_d2d', 'memcpy', 'memset')
GROUP BY kind
ORDER BY total_ms DESC, kind;

-- Peaks of device memory
-- Needs: allocations
SELECT label, a.trace_id, a.device, round(allocated / 1e9, 3) AS allocated_gb, round(reserved / 1e9, 3) AS reserved_gb
FROM (
  SELECT trace_id, device, max(allocated_bytes) AS allocated, max(reserved_bytes) AS reserved
  FROM allocations
  WHERE device IS NOT NULL
  GROUP BY trace_id, device
) a JOIN traces t ON t.trace_id = a.trace_id
ORDER BY allocated DESC, a.trace_id, a.device
LIMIT $top;
