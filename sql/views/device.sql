-- One row per piece of device work: a kernel, collective, copy or fill.
--
-- trace_id   The trace.
-- id         The event, as in `events`.
-- kind       `kernel`, `collective`, `memset`, `memcpy`, or `memcpy_h2d`, `_d2h` or `_d2d`.
-- name       As in the file; `kernel_name(name)` shortens it.
-- ts, dur    Start and length, in ns.
-- device, stream  Where it ran.
-- launch_id  The runtime call that launched it; NULL if that was before the recording began.
-- op_id, op  The innermost op around the launch, and its name.
-- module     The class of the innermost nn.Module around the launch.
-- step       The profiler step in which the launch starts.
-- in_graph   Whether a CUDA or HIP graph replayed it; NULL without a launch.
-- bytes      The size of a copy or fill, where it is recorded.
-- Needs: device_work
CREATE VIEW kernels AS
SELECT trace_id, id, kind, name, ts, dur, device, stream, launch_id, op_id, op, module, step,
  launch LIKE '%GraphLaunch%' AS in_graph, bytes
FROM _work;

-- How each device spent its time. Overlapping work counts once, and for computation first.
--
-- trace_id           The trace.
-- device             Its index.
-- computation_ms     The time in which a kernel or fill ran.
-- exposed_comm_ms    The time in which a collective ran, and no computation.
-- exposed_memcpy_ms  The time in which only copies ran.
-- busy_ms            The sum of those three.
-- idle_ms            The rest of `total_ms`.
-- total_ms           From the first start of work to its last end.
-- total_comm_ms, total_memcpy_ms  The time in which a collective ran, or a copy, hidden or not.
-- comm_overlap_pct   The share of `total_comm_ms` that computation hides.
-- Needs: device_work
CREATE VIEW gpu_timeline AS
WITH spans AS (
  SELECT trace_id, device,
    coalesce(busy_time(ts, dur) FILTER (WHERE kind IN ('kernel', 'memset')), 0) AS computation,
    coalesce(busy_time(ts, dur) FILTER (WHERE kind IN ('kernel', 'memset', 'collective')), 0) AS with_comm,
    coalesce(busy_time(ts, dur) FILTER (WHERE kind = 'collective'), 0) AS comm,
    coalesce(busy_time(ts, dur) FILTER (WHERE kind LIKE 'memcpy%'), 0) AS memcpy,
    busy_time(ts, dur) AS busy,
    max(ts + coalesce(dur, 0)) - min(ts) AS total
  FROM _work
  GROUP BY trace_id, device
)
SELECT trace_id, device,
  computation / 1e6 AS computation_ms,
  (with_comm - computation) / 1e6 AS exposed_comm_ms,
  (busy - with_comm) / 1e6 AS exposed_memcpy_ms,
  busy / 1e6 AS busy_ms,
  (total - busy) / 1e6 AS idle_ms,
  total / 1e6 AS total_ms,
  comm / 1e6 AS total_comm_ms,
  memcpy / 1e6 AS total_memcpy_ms,
  100.0 * (comm - (with_comm - computation)) / nullif(comm, 0) AS comm_overlap_pct
FROM spans;

-- Device work by kind and full name. The times are plain sums: overlapping work counts twice.
--
-- trace_id    The trace.
-- kind, name  As in `kernels`.
-- count       How often it ran.
-- total_us, mean_us, min_us, max_us  Of its durations.
-- gpu_pct     Its share of the trace's sum of `total_us`.
-- Needs: device_work
CREATE VIEW kernel_summary AS
SELECT trace_id, kind, name, count(*) AS count,
  sum(dur) / 1e3 AS total_us,
  sum(dur) / 1e3 / nullif(count(dur), 0) AS mean_us,
  min(dur) / 1e3 AS min_us,
  max(dur) / 1e3 AS max_us,
  100.0 * sum(dur) / nullif(sum(sum(dur)) OVER (PARTITION BY trace_id), 0) AS gpu_pct
FROM _work
GROUP BY trace_id, kind, name;

-- One row per runtime call that has device work.
--
-- trace_id      The trace.
-- id, name      The call, as in `events`.
-- ts, dur       Its start and length on the host, in ns.
-- is_graph      Whether it replays a CUDA or HIP graph.
-- kernel_count  The pieces of work that it launched.
-- gpu_dur       Their busy time, in ns.
-- delay_dur     From the end of the call to the start of its first work, in ns; not below 0.
-- Needs: device_work
CREATE VIEW launches AS
WITH calls AS (
  SELECT trace_id, launch_id, launch, launch_ts, launch_dur, count(*) AS kernel_count,
    busy_time(ts, dur) AS gpu_dur, min(ts) - (launch_ts + launch_dur) AS delay
  FROM _work
  WHERE launch_id IS NOT NULL
  GROUP BY trace_id, launch_id, launch, launch_ts, launch_dur
)
SELECT trace_id, launch_id AS id, launch AS name, launch_ts AS ts, launch_dur AS dur,
  launch LIKE '%GraphLaunch%' AS is_graph, kernel_count, gpu_dur,
  CASE WHEN delay < 0 THEN 0 ELSE delay END AS delay_dur
FROM calls;

-- Stretches in which a stream had no work. They are per stream, so their sum is not `idle_ms`.
--
-- trace_id  The trace.
-- device, stream  Where the gap is.
-- ts, dur   Its start and length, in ns.
-- next_id   The work that ended it.
-- cause     `host_wait` if that work was launched after the gap began; else `kernel_wait` under
--           30 us; else `other`, typically a wait on another stream. NULL if it has no launch.
-- Needs: device_work
CREATE VIEW idle_gaps AS
WITH work AS (
  -- A running maximum, not lag(): a long kernel can outlast later ones.
  SELECT trace_id, device, stream, id, ts AS start, launch_ts,
    max(ts + coalesce(dur, 0)) OVER (
      PARTITION BY trace_id, device, stream ORDER BY ts, id
      ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until
  FROM _work
)
SELECT trace_id, device, stream, busy_until AS ts, start - busy_until AS dur, id AS next_id,
  CAST(CASE
    WHEN launch_ts IS NULL THEN NULL
    WHEN launch_ts > busy_until THEN 'host_wait'
    WHEN start - busy_until < 30000 THEN 'kernel_wait'
    ELSE 'other'
  END AS TEXT) AS cause
FROM work
WHERE start > busy_until;

-- One row per whole iteration of a loop on a device, found from the names of its kernels alone.
--
-- trace_id         The trace.
-- device           Its index.
-- iteration        From 1 on each device.
-- ts, dur          From the first start of its kernels to their last end, in ns.
-- kernel_count     Its kernels; collectives and copies are not among them.
-- busy_dur         Their busy time, in ns.
-- period_dur       To the start of the next; NULL for the last, and if kernels lie between them.
-- differing_count  The kernels added, lost or replaced, against the typical iteration.
-- Needs: device_work
CREATE VIEW iterations AS
SELECT trace_id, device, iteration, min(ts) AS ts, max(ts + dur) - min(ts) AS dur,
  count(*) AS kernel_count, busy_time(ts, dur) AS busy_dur,
  CASE WHEN is_followed THEN
    lead(min(ts)) OVER (PARTITION BY trace_id, device ORDER BY iteration) - min(ts)
  END AS period_dur,
  differing_count
FROM _iteration_kernels
GROUP BY trace_id, device, iteration, is_followed, differing_count;

-- Every later trace against the first one attached, by kernel and by op.
--
-- base_trace_id, trace_id  The first trace, and the later one.
-- scope              `kernel` (from `kernel_summary`) or `op` (from `op_summary`).
-- name               The kernel or op.
-- base_count, count  How often it ran in each; 0 where it is missing.
-- base_us, new_us    Its device time in each; 0 where it is missing.
-- delta_us           `new_us` less `base_us`.
-- delta_pct          That as a share of `base_us`.
-- Needs: device_work
CREATE VIEW diffs AS
WITH totals AS (
  SELECT trace_id, CAST('kernel' AS TEXT) AS scope, name, count(*) AS count, sum(dur) AS total
  FROM _work GROUP BY trace_id, name
  UNION ALL
  SELECT trace_id, 'op', op, count, gpu_dur FROM _op_totals WHERE op IS NOT NULL
),
later AS (
  SELECT min(trace_id) OVER () AS base_trace_id, trace_id FROM _files
  QUALIFY trace_id > base_trace_id
),
-- Each comparison draws on two traces. With an equality join the totals are computed once.
sides AS (
  SELECT base_trace_id, trace_id, unnest([base_trace_id, trace_id]) AS side FROM later
),
paired AS (
  SELECT s.base_trace_id, s.trace_id, scope, name,
    sum(CASE WHEN side = s.base_trace_id THEN count ELSE 0 END) AS base_count,
    sum(CASE WHEN side = s.trace_id THEN count ELSE 0 END) AS count,
    sum(CASE WHEN side = s.base_trace_id THEN total ELSE 0 END) AS base,
    sum(CASE WHEN side = s.trace_id THEN total ELSE 0 END) AS new
  FROM sides s JOIN totals t ON t.trace_id = s.side
  GROUP BY s.base_trace_id, s.trace_id, scope, name
)
SELECT base_trace_id, trace_id, scope, name, base_count, count,
  base / 1e3 AS base_us, new / 1e3 AS new_us, (new - base) / 1e3 AS delta_us,
  100.0 * (new - base) / nullif(base, 0) AS delta_pct
FROM paired;
