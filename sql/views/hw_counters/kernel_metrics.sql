-- One row per launch that Nsight Compute profiled, with the figures that head its details page. A metric that was not
-- collected is NULL; the default set has all but the hit rates.
--
-- trace_id           The trace (`traces.trace_id`).
-- id                 The launch (`dispatches.id`).
-- name               The name of the kernel.
-- dur                The length of the launch, in ns, at the clocks that the profiler held.
-- compute_pct        The busiest unit of the SMs, as a percentage of its peak.
-- memory_pct         The busiest part of the memory system, caches included, as a percentage of its peak.
-- hbm_pct            The bandwidth to the device's memory, as a percentage of its peak.
-- occupancy_pct      The warps that were active, as a percentage of what an SM can hold.
-- max_occupancy_pct  The occupancy that the launch's registers, shared memory and block size allow.
-- registers          The registers of one thread.
-- l1_hit_pct         The share of sectors that L1 had.
-- l2_hit_pct         The share of sectors that L2 had.
-- Needs: kernel_metrics
CREATE VIEW kernel_metrics AS
WITH headlines AS (
  SELECT trace_id, id,
    max(value) FILTER (WHERE counter = 'sm__throughput.avg.pct_of_peak_sustained_elapsed') AS compute_pct,
    max(value) FILTER (WHERE counter = 'gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed')
      AS memory_pct,
    max(value) FILTER (WHERE counter = 'gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed') AS hbm_pct,
    max(value) FILTER (WHERE counter = 'sm__warps_active.avg.pct_of_peak_sustained_active') AS occupancy_pct,
    max(value) FILTER (WHERE counter = 'sm__maximum_warps_per_active_cycle_pct') AS max_occupancy_pct,
    max(value) FILTER (WHERE counter = 'launch__registers_per_thread') AS registers,
    max(value) FILTER (WHERE counter = 'l1tex__t_sector_hit_rate.pct') AS l1_hit_pct,
    max(value) FILTER (WHERE counter = 'lts__t_sector_hit_rate.pct') AS l2_hit_pct
  FROM _counter_values
  -- This filter only saves time: a full report has thousands of metrics.
  WHERE regexp_like(counter, '^(sm__(throughput|warps_active|maximum_warps)|gpu__|launch__reg|l(1tex|ts)__t_sector_hit)')
  GROUP BY trace_id, id
)
SELECT d.trace_id, d.id, name, dur, compute_pct, memory_pct, hbm_pct, occupancy_pct, max_occupancy_pct,
  TRY_CAST(round(registers) AS BIGINT) AS registers, l1_hit_pct, l2_hit_pct
FROM _nvidia_dispatches d
LEFT JOIN headlines h ON h.trace_id = d.trace_id AND h.id = d.id;

-- For reports: `kernel_metrics` by trace and kernel. `dur` and `first_id` are for ordering.
CREATE VIEW _profiled_kernels AS
SELECT label, count(*) AS count, round(sum(dur) / 1e3, 1) AS total_us, round(avg(compute_pct), 1) AS compute_pct,
  round(avg(memory_pct), 1) AS memory_pct, round(avg(occupancy_pct), 1) AS occupancy_pct,
  round(avg(max_occupancy_pct), 1) AS max_occupancy_pct, max(registers) AS registers, kernel_label(m.name) AS kernel,
  sum(dur) AS dur, min(id) AS first_id
FROM kernel_metrics m JOIN traces t ON t.trace_id = m.trace_id
GROUP BY m.trace_id, label, m.name;
