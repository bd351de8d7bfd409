-- What changed: GPU steps, benchmarks and kernels against the first run, or the build labelled after against before.
.default top=10

-- Benchmarks and kernels against the base
-- Needs: measured_points
SELECT label, round(exp(avg(ln(speedup))), 3) AS geomean_speedup, count(*) FILTER (WHERE verdict = 'slower') AS slower,
  count(*) FILTER (WHERE verdict = 'faster') AS faster, count(*) FILTER (WHERE verdict = 'same') AS same,
  count(*) FILTER (WHERE verdict = 'unclear') AS unclear, count(*) FILTER (WHERE status = 'both') AS "both",
  count(*) FILTER (WHERE status = 'added') AS added, count(*) FILTER (WHERE status = 'removed') AS removed
FROM benchmark_diff
GROUP BY trace_id, label
ORDER BY trace_id;

-- Slower, by more than 10% and the error of the printed digits
-- Needs: measured_points
SELECT label, name, variant, round(speedup, 3) AS speedup, round(error_pct, 1) AS error_pct, basis,
  round(before_us, 3) AS before_us, round(after_us, 3) AS after_us, round(after_sol_pct, 1) AS after_sol_pct, params
FROM benchmark_diff d
WHERE verdict = 'slower'
ORDER BY d.speedup, trace_id, name, variant, params
LIMIT $top;

-- Faster, by more than 10% and the error of the printed digits
-- Needs: measured_points
SELECT label, name, variant, round(speedup, 3) AS speedup, round(error_pct, 1) AS error_pct, basis,
  round(before_us, 3) AS before_us, round(after_us, 3) AS after_us, round(after_sol_pct, 1) AS after_sol_pct, params
FROM benchmark_diff d
WHERE verdict = 'faster'
ORDER BY d.speedup DESC, trace_id, name, variant, params
LIMIT $top;

-- The mean step of each run
-- Needs: device_work
SELECT run, phase, source, trace_count AS traces, step_count AS steps, round(step_us / 1e3, 3) AS step_ms,
  round(stddev_us / 1e3, 3) AS stddev_ms, round(tokens, 1) AS tokens, round(tokens_per_s, 1) AS tokens_per_s
FROM runs
QUALIFY min(run_id) OVER () < max(run_id) OVER () AND dense_rank() OVER (ORDER BY run_id) <= $top
ORDER BY run_id, phase;

-- The change of a step against the base, and its parts
-- Needs: device_work
WITH changes AS (
  SELECT *, max(CASE WHEN scope = 'step' THEN abs(delta_us) END) OVER (PARTITION BY run_id, phase) AS step_change
  FROM step_diffs
  WHERE scope IN ('step', 'part')
)
SELECT run, phase, name, round(base_us, 1) AS base_us, round(new_us, 1) AS new_us, round(delta_us, 1) AS delta_us,
  round(delta_pct, 1) AS delta_pct, round(noise_us, 1) AS noise_us, beyond_noise
FROM changes
QUALIFY dense_rank() OVER (ORDER BY step_change DESC, run_id, phase) <= $top
ORDER BY run_id, phase, scope DESC, name;

-- These runs may not compare
-- Layout: prose
-- Needs: device_work
WITH compared AS (
  SELECT r.*, first_value(source) OVER phases AS base_source, first_value(tokens) OVER phases AS base_tokens
  FROM runs r
  WINDOW phases AS (PARTITION BY phase ORDER BY run <> 'before', run_id)
),
notes AS (
  SELECT run_id, phase, concat(run, ' has ', round(tokens, 1), ' tokens in a ', phase, ' step, and the base ',
    round(base_tokens, 1), ': compare tokens_per_s.') AS note
  FROM compared
  WHERE abs(tokens - base_tokens) > 0.05 * base_tokens
  UNION ALL
  SELECT min(run_id), NULL AS phase, concat('The runs take their steps from different sources (',
    string_agg(DISTINCT coalesce(source, 'several'), ', ' ORDER BY coalesce(source, 'several')),
    '), so a step need not be the same work in each.') AS note
  FROM runs
  HAVING count(DISTINCT run_id) > 1 AND count(DISTINCT coalesce(source, 'several')) > 1
)
SELECT note FROM notes ORDER BY run_id, phase LIMIT $top;

-- The categories that changed most, per step
-- Plot: bar
-- Needs: device_work
SELECT name AS category, run, phase, round(delta_us, 1) AS delta_us, round(noise_us, 1) AS noise_us
FROM step_diffs
WHERE scope = 'category' AND round(delta_us, 1) <> 0
ORDER BY abs(delta_us) DESC, run_id, phase, name
LIMIT $top;

-- The ops that changed most, per step
-- Needs: device_work, ops
SELECT run, phase, name AS op, round(base_us, 1) AS base_us, round(new_us, 1) AS new_us,
  round(delta_us, 1) AS delta_us, round(noise_us, 1) AS noise_us, round(base_count, 1) AS base_count,
  round(count, 1) AS count
FROM step_diffs
WHERE scope = 'op' AND round(delta_us, 1) <> 0
ORDER BY abs(delta_us) DESC, run_id, phase, name
LIMIT $top;

-- The shapes that changed most, per step
-- Needs: device_work, shapes
SELECT run, phase, name AS shape, round(base_us, 1) AS base_us, round(new_us, 1) AS new_us,
  round(delta_us, 1) AS delta_us, round(noise_us, 1) AS noise_us, round(base_count, 1) AS base_count,
  round(count, 1) AS count
FROM step_diffs
WHERE scope = 'shape' AND round(delta_us, 1) <> 0
ORDER BY abs(delta_us) DESC, run_id, phase, name
LIMIT $top;

-- Total device time of the later traces against the first, the largest change first
-- Needs: device_work
WITH totals AS (
  -- Added as whole nanoseconds, so that the order of the rows cannot change a digit.
  SELECT trace_id, sum(base_count) AS base_count, sum(count) AS count,
    sum(round(base_us * 1e3)) AS base, sum(round(new_us * 1e3)) AS new
  FROM _diffs_of_runs
  WHERE scope = 'kernel'
  GROUP BY trace_id
)
SELECT label, d.trace_id, base_count, count, round(base / 1e6, 3) AS base_ms, round(new / 1e6, 3) AS new_ms,
  round((new - base) / 1e6, 3) AS delta_ms, round(100 * (new - base) / nullif(base, 0), 1) AS delta_pct
FROM totals d JOIN traces t ON t.trace_id = d.trace_id
WHERE count > 0
ORDER BY abs(new - base) DESC, d.trace_id
LIMIT $top;

-- The ops whose total changed most, each in the trace where it did so most
-- Plot: bar
-- Needs: device_work, ops
WITH compared AS (
  SELECT * FROM _diffs_of_runs WHERE scope = 'op' QUALIFY sum(count) OVER (PARTITION BY trace_id) > 0
),
largest AS (
  SELECT * FROM compared QUALIFY row_number() OVER (PARTITION BY name ORDER BY abs(delta_us) DESC, trace_id) = 1
)
SELECT name AS op, trace_id, round(delta_us, 1) AS delta_us
FROM largest
WHERE delta_us <> 0
ORDER BY abs(delta_us) DESC, trace_id, op
LIMIT $top;

-- The kernels whose total changed most, likewise and by short name
-- Needs: device_work
WITH sums AS (
  SELECT trace_id, kernel_label(name) AS name, sum(base_count) AS base_count, sum(count) AS count,
    sum(round(base_us * 1e3)) / 1e3 AS base_us, sum(round(new_us * 1e3)) / 1e3 AS new_us
  FROM _diffs_of_runs
  WHERE scope = 'kernel'
  GROUP BY trace_id, kernel_label(name)
),
compared AS (
  SELECT *, new_us - base_us AS delta_us FROM sums QUALIFY sum(count) OVER (PARTITION BY trace_id) > 0
),
largest AS (
  SELECT * FROM compared QUALIFY row_number() OVER (PARTITION BY name ORDER BY abs(delta_us) DESC, trace_id) = 1
)
SELECT trace_id, base_count, count, round(base_us, 1) AS base_us, round(new_us, 1) AS new_us,
  round(delta_us, 1) AS delta_us, round(100 * (new_us - base_us) / nullif(base_us, 0), 1) AS delta_pct, name
FROM largest
WHERE delta_us <> 0 OR count <> base_count
ORDER BY abs(delta_us) DESC, trace_id, name
LIMIT $top;

-- The phases, units, templates and headers that changed most
-- Needs: compilation
WITH ranked AS (
  SELECT *, row_number() OVER (PARTITION BY scope ORDER BY abs(delta_ms) DESC, name) AS place
  FROM build_diff
  -- Clang 19 leaves this total out of some traces; the headers tell the same.
  WHERE delta_ms <> 0 AND NOT (scope = 'phase' AND name = 'Source')
)
SELECT scope, status, round(before_ms, 1) AS before_ms, round(after_ms, 1) AS after_ms,
  round(delta_ms, 1) AS delta_ms, round(delta_pct, 1) AS delta_pct, before_count, after_count, name
FROM ranked
WHERE place <= $top
ORDER BY CASE scope WHEN 'phase' THEN 0 WHEN 'unit' THEN 1 WHEN 'template' THEN 2 ELSE 3 END, place;
