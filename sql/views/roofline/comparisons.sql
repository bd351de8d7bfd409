-- For each side other than the base: a row per pair of points, and per point without a partner.
CREATE VIEW _side_pairs AS
WITH sides AS (
  SELECT trace_id, label, measured_points, labelled AND label = 'before' AS is_before,
    CASE WHEN labelled THEN min(trace_id) OVER (PARTITION BY labelled, label) ELSE trace_id END AS side
  FROM _features
), measured AS (
  -- A counter point has an exact time.
  SELECT r.trace_id, r.id, source, r.name, r.variant, r.params, pairing_key, r.dur / (1e3 * count) AS us, sol_pct,
    CASE WHEN source = 'counters' THEN r.dur / (1.0 * count) ELSE time_cell END AS time_cell,
    CASE WHEN source = 'counters' THEN 0.0 ELSE time_error END AS time_error,
    tflops_cell, tflops_error, bandwidth_cell, bandwidth_error
  FROM roofline r LEFT JOIN _benchmarks b ON b.trace_id = r.trace_id AND b.id = r.id
  WHERE level = 'hbm' AND source <> 'model'
), points AS (
  SELECT p.*, side, side = first_value(side) OVER (ORDER BY is_before DESC, side) AS is_base,
    row_number() OVER (PARTITION BY side, source, name, variant, pairing_key ORDER BY id) AS nth
  FROM sides s JOIN measured p ON p.trace_id = s.trace_id
), takers AS (
  -- Each side takes its own points, and those of the base, which go by the number -1.
  SELECT DISTINCT side, label, CASE WHEN is_own THEN side ELSE -1 END AS taken
  FROM (VALUES (true), (false)) AS choices (is_own) CROSS JOIN sides
  WHERE measured_points
), pairs AS (
  SELECT t.side AS trace_id, t.label, source, name, variant,
    coalesce(max(params) FILTER (WHERE NOT is_base), max(params)) AS params,
    bool_or(is_base) AS has_base, bool_or(NOT is_base) AS has_new,
    max(us) FILTER (WHERE is_base) AS base_us, max(us) FILTER (WHERE NOT is_base) AS new_us,
    max(sol_pct) FILTER (WHERE is_base) AS base_sol_pct, max(sol_pct) FILTER (WHERE NOT is_base) AS new_sol_pct,
    max(time_cell) FILTER (WHERE is_base) / max(time_cell) FILTER (WHERE NOT is_base) AS time_ratio,
    max(tflops_cell) FILTER (WHERE NOT is_base) / max(tflops_cell) FILTER (WHERE is_base) AS tflops_ratio,
    max(bandwidth_cell) FILTER (WHERE NOT is_base) / max(bandwidth_cell) FILTER (WHERE is_base) AS bandwidth_ratio,
    sum(time_error) AS time_error, sum(tflops_error) AS tflops_error, sum(bandwidth_error) AS bandwidth_error
  FROM takers t JOIN points p ON CASE WHEN is_base THEN -1 ELSE p.side END = t.taken
  GROUP BY t.side, t.label, source, name, variant, pairing_key, nth
)
-- The base has nothing of its own to compare.
SELECT * EXCLUDE (is_compared)
FROM (SELECT *, bool_or(has_new) OVER (PARTITION BY trace_id) AS is_compared FROM pairs) AS marked
WHERE is_compared;

-- The pairs of variants within each report, in both directions.
CREATE VIEW _variant_pairs AS
WITH points AS (
  SELECT *, row_number() OVER (PARTITION BY trace_id, name, variant, pairing_key ORDER BY id) AS nth
  FROM _benchmarks
)
SELECT n.trace_id, n.id AS new_id, b.id AS base_id, b.time_cell / n.time_cell AS time_ratio,
  n.tflops_cell / b.tflops_cell AS tflops_ratio, n.bandwidth_cell / b.bandwidth_cell AS bandwidth_ratio,
  n.time_error + b.time_error AS time_error, n.tflops_error + b.tflops_error AS tflops_error,
  n.bandwidth_error + b.bandwidth_error AS bandwidth_error
FROM points n
JOIN points b ON b.trace_id = n.trace_id AND coalesce(b.name, '') = coalesce(n.name, '')
  AND b.pairing_key = n.pairing_key AND b.nth = n.nth
WHERE b.variant IS DISTINCT FROM n.variant;

-- Both sorts of pairs, each with its most exact ratio. Rounding keeps a value on a threshold from falling either way.
CREATE VIEW _judged_pairs AS
WITH pairs AS (
  SELECT *, true AS is_of_runs FROM _side_pairs
  UNION ALL BY NAME
  SELECT *, false AS is_of_runs FROM _variant_pairs
), errors AS (
  SELECT *, CASE WHEN time_ratio > 0 THEN round(100 * time_error, 12) END AS time_pct,
    CASE WHEN tflops_ratio > 0 THEN round(100 * tflops_error, 12) END AS tflops_pct,
    CASE WHEN bandwidth_ratio > 0 THEN round(100 * bandwidth_error, 12) END AS bandwidth_pct
  FROM pairs
), least_errors AS (
  SELECT *, CASE WHEN time_pct <= 2 THEN time_pct ELSE least(time_pct, tflops_pct, bandwidth_pct) END AS error_pct
  FROM errors
), ratios AS (
  SELECT *,
    CASE error_pct WHEN time_pct THEN 'time' WHEN tflops_pct THEN 'tflops' WHEN bandwidth_pct THEN 'bandwidth' END AS basis,
    CASE error_pct WHEN time_pct THEN time_ratio WHEN tflops_pct THEN tflops_ratio
      WHEN bandwidth_pct THEN bandwidth_ratio END AS speedup
  FROM least_errors
), changes AS (
  SELECT *, round(100 * (1 / speedup - 1), 12) AS delta_pct FROM ratios
)
SELECT *,
  CASE
    WHEN delta_pct > 10 + error_pct THEN 'slower'
    WHEN delta_pct < -10 - error_pct THEN 'faster'
    WHEN abs(delta_pct) + error_pct <= 10 THEN 'same'
    WHEN delta_pct IS NOT NULL THEN 'unclear'
  END AS verdict
FROM changes;

-- Benchmarks and counted kernels, against those of the base: one row per side and point. A side is the traces of
-- one label, or one trace without a label. The base is the side labelled `before`, else the first. Points pair by
-- `source`, `name`, `variant` and `params`, in any order and without members that end in `_ms` or `_us`; repeated
-- points pair in turn.
--
-- label           The side that is compared with the base.
-- trace_id        The side's first trace.
-- source          `benchmark` or `counters`, as in `roofline`.
-- name            As in `roofline`.
-- variant         As in `roofline`.
-- params          As in `roofline`: the side's own, if it has the point.
-- status          `both`, `added` (not in the base) or `removed` (only in the base).
-- before_us       The time of one call in the base, in microseconds; NULL if it lacks the point or its time.
-- after_us        The time of one call in this side; NULL likewise.
-- speedup         How many times as fast as the base the side is, by `basis`; NULL if `basis` is.
-- delta_pct       The change in time that `speedup` implies, as a percentage; positive is slower.
-- error_pct       How uncertain `speedup` is from the printed digits alone: for each of the two cells, half a unit of
--                 its last place over its value. 0 for counters.
-- basis           The cells that `speedup` comes from: `time` if their error is at most 2%, else the most exact of
--                 `time`, `tflops` and `bandwidth`. NULL if no two cells are above 0.
-- verdict         `slower` or `faster` if the change exceeds 10% by more than the error, `same` if with the error it
--                 stays within 10%, else `unclear`. NULL if `basis` is.
-- before_sol_pct  `roofline.sol_pct` in the base.
-- after_sol_pct   `roofline.sol_pct` in this side.
-- delta_sol_pct   `after_sol_pct` less `before_sol_pct`.
-- Needs: measured_points
CREATE VIEW benchmark_diff AS
SELECT label, trace_id, source, name, variant, params,
  CAST(CASE WHEN NOT has_base THEN 'added' WHEN has_new THEN 'both' ELSE 'removed' END AS VARCHAR) AS status,
  base_us AS before_us, new_us AS after_us, speedup, delta_pct, error_pct, CAST(basis AS VARCHAR) AS basis,
  CAST(verdict AS VARCHAR) AS verdict, base_sol_pct AS before_sol_pct, new_sol_pct AS after_sol_pct,
  new_sol_pct - base_sol_pct AS delta_sol_pct
FROM _judged_pairs
WHERE is_of_runs;

-- The implementations in a report against one another: one row per pair of results that differ only in `variant`, in
-- both directions. They pair as in `benchmark_diff`.
--
-- trace_id          The report (`traces.trace_id`).
-- label             The report's label (`traces.label`).
-- name              As in `benchmarks`.
-- params            As in `benchmarks`: those of `variant`.
-- variant           The implementation that is judged.
-- baseline          The implementation that it is compared with.
-- dur               The time of one call of `variant`, in ns; NULL if missing or printed as zero.
-- baseline_dur      The same for `baseline`.
-- speedup           How many times as fast as `baseline` the variant is; NULL if `basis` is.
-- delta_pct         As in `benchmark_diff`.
-- error_pct         As in `benchmark_diff`.
-- basis             As in `benchmark_diff`.
-- verdict           As in `benchmark_diff`.
-- sol_pct           `roofline.sol_pct` of `variant`.
-- baseline_sol_pct  `roofline.sol_pct` of `baseline`.
-- Needs: benchmarks
CREATE VIEW variant_speedups AS
SELECT n.trace_id, n.label, n.name, n.params, n.variant, b.variant AS baseline, n.dur, b.dur AS baseline_dur, speedup,
  delta_pct, error_pct, CAST(basis AS VARCHAR) AS basis, CAST(verdict AS VARCHAR) AS verdict, n.sol_pct,
  b.sol_pct AS baseline_sol_pct
FROM _judged_pairs p
JOIN roofline n ON n.trace_id = p.trace_id AND n.id = new_id
JOIN roofline b ON b.trace_id = p.trace_id AND b.id = base_id
WHERE NOT is_of_runs AND n.source = 'benchmark' AND b.source = 'benchmark';
