-- Whether memory or compute bounds each kernel, and how far it is from the speed of light.
.default top=10

-- The costliest kernels
-- Plot: roofline
-- Needs: costs
SELECT trace_id, label, name, variant, level, pipe, dtype,
  -- Small values keep more digits, since the axes are logarithmic.
  CASE WHEN intensity < 0.1 THEN round(intensity, 6) ELSE round(intensity, 3) END AS intensity,
  CASE WHEN tflops_per_s < 0.1 THEN round(tflops_per_s, 6) ELSE round(tflops_per_s, 3) END AS tflops_per_s,
  id, source, dur, params
FROM _ranked_points WHERE is_drawn AND place <= $top
ORDER BY trace_id, place, level;

-- Ceilings in use
SELECT min(t.label) AS label, count(*) AS trace_count, c.source,
  coalesce(c.level, c.pipe || ':' || c.dtype) AS ceiling, round(c.gb_per_s, 1) AS gb_per_s,
  round(c.tflops_per_s, 3) AS tflops_per_s
FROM ceilings c LEFT JOIN traces t ON t.trace_id = c.trace_id
GROUP BY c.source, c.level, c.pipe, c.dtype, c.gb_per_s, c.tflops_per_s
ORDER BY label, gb_per_s, ceiling;

-- Distance from the speed of light, by the time to be gained
-- Needs: costs
SELECT label, name, variant, dtype, count, round(dur / 1e3, 3) AS dur_us, round(sol_us, 3) AS sol_us,
  round(sol_pct, 1) AS sol_pct, bound, round(tflops_per_s, 3) AS tflops_per_s, round(gb_per_s, 1) AS gb_per_s, params
FROM roofline r
WHERE level = 'hbm'
ORDER BY dur / 1e3 - r.sol_us DESC, dur DESC, id
LIMIT $top;

-- Points without a speed of light
-- Layout: prose
-- Needs: costs
SELECT concat(count(*), CASE count(*) WHEN 1 THEN ' point lacks ' ELSE ' points lack ' END, CASE missing
    WHEN 'time' THEN 'a time'
    WHEN 'flops' THEN 'FLOPs'
    WHEN 'bytes' THEN 'bytes'
    WHEN 'compute_peak' THEN concat('a compute peak', ' for ' || string_agg(DISTINCT dtype, ', ' ORDER BY dtype))
    ELSE 'a bandwidth'
  END, ' (missing = ''', missing, ''').') AS points,
  CASE
    WHEN missing = 'time' THEN 'The times are damaged or print as zero; see problems, and record again.'
    WHEN missing IN ('compute_peak', 'bandwidth')
      THEN 'Give the peaks with --device: a name from devices, a profile or a roofline.csv. --roof chooses another type.'
    WHEN source = 'model'
      THEN 'Record with record_shapes=True; an op without a model gets yours from the view user_op_costs.'
    WHEN source = 'benchmark' THEN 'Have the report print tflops and bandwidth_tbs, or work them out from params.'
    WHEN missing = 'flops' THEN 'Collect the counters of the roofline; gfx908 has none of operations.'
    ELSE 'Collect the counters of the roofline; for another architecture, create the view user_dispatch_bytes.'
  END AS remedy
FROM roofline
WHERE level = 'hbm' AND missing IS NOT NULL
GROUP BY missing, source
ORDER BY count(*) DESC, missing, source;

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
