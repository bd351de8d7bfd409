-- Matrix multiplications by shape, with their FLOP rates, and their share among the modelled ops.
.default top=15

-- GEMMs by shape, over all traces
-- Needs: ops, shapes
WITH shapes AS (
  SELECT m, n, k, batch, dtype, trans_a, trans_b, bias, min(op) AS op, count(*) AS count,
    sum(gpu_dur) AS dur, count(gpu_dur) AS timed_count, sum(flops) AS flops,
    sum(flops) FILTER (WHERE gpu_dur IS NOT NULL) AS timed_flops, min(intensity) AS intensity
  FROM gemms
  GROUP BY m, n, k, batch, dtype, trans_a, trans_b, bias
)
SELECT m, n, k, batch, dtype, trans_a, trans_b, count, round(dur / 1e6, 3) AS gpu_ms,
  round(100.0 * dur / nullif(sum(dur) OVER (), 0), 1) AS gemm_pct,
  round(dur / 1e3 / nullif(timed_count, 0), 1) AS mean_us,
  round(timed_flops / nullif(dur, 0) / 1e3, 1) AS tflops_per_s, round(intensity, 1) AS intensity, op
FROM shapes
ORDER BY dur DESC, flops DESC, m, n, k, batch, dtype, trans_a, trans_b, bias
LIMIT $top;

-- The slowest and the fastest run of the costliest shapes
-- Plot: bar
-- Needs: device_work, shapes
SELECT concat(CASE WHEN batch > 1 THEN batch || ' of ' END, m, ' x ', n, ' x ', k, ' ', dtype) AS shape,
  round(min(tflops_per_s), 1) AS min_tflops_per_s, round(max(tflops_per_s), 1) AS max_tflops_per_s
FROM gemms
WHERE tflops_per_s IS NOT NULL
GROUP BY m, n, k, batch, dtype
ORDER BY sum(gpu_dur) DESC, shape
LIMIT $top;

-- Modelled ops by family, over all traces
-- Needs: ops, shapes
SELECT family, dtype, count(*) AS count, round(sum(flops) / 1e9, 3) AS gflops, round(sum(gpu_dur) / 1e6, 3) AS gpu_ms,
  round(sum(flops) FILTER (WHERE gpu_dur IS NOT NULL)
    / nullif(sum(gpu_dur) FILTER (WHERE flops IS NOT NULL), 0) / 1e3, 1) AS tflops_per_s,
  round(sum(bytes) FILTER (WHERE gpu_dur IS NOT NULL)
    / nullif(sum(gpu_dur) FILTER (WHERE bytes IS NOT NULL), 0), 1) AS gb_per_s
FROM op_costs
GROUP BY family, dtype
ORDER BY gpu_ms DESC, gflops DESC, family, dtype
LIMIT $top;

-- Model FLOPs utilisation, and the share of device time that cost models cover
-- Needs: device_work, ops
SELECT label, round(c.dur / 1e6, 3) AS dur_ms, round(flops / 1e9, 3) AS gflops, round(tflops_per_s, 1) AS tflops_per_s,
  round(mfu_pct, 1) AS mfu_pct, round(coverage_pct, 1) AS coverage_pct
FROM trace_costs c JOIN traces t ON t.trace_id = c.trace_id
ORDER BY c.trace_id
LIMIT $top;

-- The largest work that no cost model covers, over all traces
-- Needs: device_work, ops
WITH totals AS (
  -- Added as whole nanoseconds, so that the order of the files cannot change a digit.
  SELECT status, op, sum(kernel_count) AS kernel_count, sum(round(gpu_us * 1e3)) AS gpu_ns,
    sum(sum(round(gpu_us * 1e3))) OVER () AS all_ns
  FROM cost_coverage
  GROUP BY status, op
)
SELECT status, kernel_count, round(gpu_ns / 1e6, 3) AS gpu_ms, round(100 * gpu_ns / nullif(all_ns, 0), 1) AS gpu_pct, op
FROM totals
WHERE status <> 'modelled'
ORDER BY gpu_ns DESC, status, op
LIMIT $top;
