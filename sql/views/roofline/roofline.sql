-- The points of `roofline` and, with `is_single`, of `dispatch_roofline`.
CREATE VIEW _bounded_points AS
WITH rated AS (
  SELECT *, coalesce(printed_tflops_per_s, flops / nullif(dur, 0) / 1e3) AS tflops_per_s,
    coalesce(printed_gb_per_s, bytes / nullif(dur, 0)) AS gb_per_s
  FROM _roofline_points
), held AS (
  SELECT p.trace_id, t.label, p.id, p.source, p.name, p.variant, p.params, p.level,
    CASE
      WHEN p.pipe IS NOT NULL OR p.dtype IS NULL THEN p.pipe
      WHEN matrix_peak IS NOT NULL THEN 'matrix'
      ELSE 'vector'
    END AS pipe,
    p.dtype, p.count, p.dur, p.flops, p.bytes,
    coalesce(arithmetic_intensity(p.flops, p.bytes), arithmetic_intensity(p.tflops_per_s * 1e3, p.gb_per_s))
      AS intensity,
    p.tflops_per_s, p.gb_per_s,
    CASE p.pipe WHEN 'matrix' THEN matrix_peak WHEN 'vector' THEN vector_peak
      ELSE coalesce(matrix_peak, vector_peak) END AS peak_tflops_per_s,
    b.gb_per_s AS peak_gb_per_s, is_single, dispatch_id, grid_size, workgroup_size
  FROM rated p
  JOIN traces t ON t.trace_id = p.trace_id
  LEFT JOIN _compute_peaks c ON c.trace_id = p.trace_id AND c.dtype = p.dtype
  LEFT JOIN _trace_ceilings b ON b.trace_id = p.trace_id AND b.level = p.level
), shares AS (
  -- Zero FLOPs or bytes take no time, even where the peak is unknown.
  SELECT *,
    CASE WHEN tflops_per_s = 0 THEN 0 ELSE tflops_per_s / nullif(peak_tflops_per_s, 0) END AS compute_share,
    CASE WHEN gb_per_s = 0 THEN 0 ELSE gb_per_s / nullif(peak_gb_per_s, 0) END AS memory_share,
    CASE WHEN flops = 0 THEN 0 ELSE flops / nullif(peak_tflops_per_s, 0) / 1e6 END AS compute_us,
    CASE WHEN bytes = 0 THEN 0 ELSE bytes / nullif(peak_gb_per_s, 0) / 1e3 END AS memory_us
  FROM held
)
SELECT trace_id, label, id, source, name, variant, params, level, pipe, dtype, count, dur, flops, bytes, intensity,
  tflops_per_s, gb_per_s, peak_tflops_per_s, peak_gb_per_s,
  1e3 * peak_tflops_per_s / nullif(peak_gb_per_s, 0) AS ridge,
  attainable_flops(intensity, peak_tflops_per_s, peak_gb_per_s / 1e3) AS attainable_tflops_per_s,
  -- The larger of the two values, or NULL if either is NULL; greatest() would ignore a NULL.
  CASE WHEN memory_us > compute_us THEN memory_us WHEN memory_us <= compute_us THEN compute_us END AS sol_us,
  100 * CASE WHEN memory_share > compute_share THEN memory_share WHEN memory_share <= compute_share THEN compute_share END
    AS sol_pct,
  CAST(CASE
    WHEN memory_share > compute_share THEN 'memory'
    WHEN memory_share <= compute_share AND compute_share > 0 THEN 'compute'
  END AS VARCHAR) AS bound,
  CAST(CASE
    WHEN tflops_per_s IS NULL AND dur IS NULL THEN 'time'
    WHEN tflops_per_s IS NULL THEN 'flops'
    WHEN gb_per_s IS NULL THEN 'bytes'
    WHEN compute_share IS NULL THEN 'compute_peak'
    WHEN memory_share IS NULL THEN 'bandwidth'
  END AS VARCHAR) AS missing,
  is_single, dispatch_id, grid_size, workgroup_size
FROM shares;

-- One row per point of the roofline, with the peaks that bound it. A point's members are the dispatches of one
-- kernel, seen at one memory level; or the calls of a modelled op that cost the same; or one result of a benchmark
-- report. No value is capped at its peak.
--
-- trace_id                 The trace (`traces.trace_id`).
-- label                    The trace's label (`traces.label`).
-- id                       The lowest `id` among the point's members.
-- source                   Where the FLOPs and bytes come from: `counters` (`dispatches`), `model` (`op_costs`) or
--                          `benchmark` (`benchmarks`).
-- name                     The name of the kernel or op.
-- variant                  The implementation that a benchmark ran; NULL for the other sources.
-- params                   The parameters of a benchmark, as a JSON object; NULL for the other sources.
-- level                    The memory whose bytes count: `hbm`, and for counters also `l2`, `l1` and `lds`. It is
--                          `host` for a copy between the host and the device, which has no peak.
-- pipe                     The units of the compute peak that the point is held to: `vector` or `matrix`. `--roof`
--                          can set it. NULL if `dtype` is.
-- dtype                    The element type of the compute peak that the point is held to: the type of `--roof`,
--                          else of the point's main work; NULL if neither is known.
-- count                    The number of members. Dispatches without a duration are left out, unless no dispatch of
--                          the kernel has a duration.
-- dur                      The total device time of the members, in ns; NULL if no member has a duration.
-- flops                    The total floating-point operations of the members; for counters under an integer roof,
--                          the operations of that integer class. NULL if unknown for a member.
-- bytes                    The total bytes that the members move at `level`; NULL if unknown for a member.
-- intensity                FLOPs per byte, from the totals or else from the rates; NULL if neither pair is known,
--                          or no bytes moved.
-- tflops_per_s             The FLOP rate that the point reached, in TFLOP/s; NULL if unknown.
-- gb_per_s                 The bandwidth that the point reached at `level`, in GB/s; NULL if unknown.
-- peak_tflops_per_s        The compute peak for `pipe` and `dtype`, in TFLOP/s; NULL if `ceilings` has none.
-- peak_gb_per_s            The peak bandwidth of `level`, in GB/s; NULL if `ceilings` has none.
-- ridge                    The intensity at which the two peaks meet, in FLOPs per byte; NULL if a peak is.
-- attainable_tflops_per_s  The height of the roofline at the point's intensity, in TFLOP/s; NULL if `intensity` or
--                          a peak is.
-- sol_us                   The speed-of-light time, in microseconds: the least time in which the peaks allow
--                          `flops` and `bytes`. NULL if either amount is unknown, or is above 0 and has no peak.
-- sol_pct                  The speed-of-light time as a percentage of the real time; 100 is on the roofline. NULL
--                          if either rate is unknown, or is above 0 and has no peak.
-- bound                    `memory` or `compute`: the peak of which the point uses the larger share. NULL if
--                          `sol_pct` is NULL or 0.
-- missing                  Why `sol_pct` is NULL: the first that is unknown of `time`, `flops`, `bytes`,
--                          `compute_peak` and `bandwidth`. NULL if `sol_pct` is known.
-- Needs: costs
CREATE VIEW roofline AS
SELECT * EXCLUDE (is_single, dispatch_id, grid_size, workgroup_size) FROM _bounded_points WHERE NOT is_single;

-- One row per dispatch and memory level: `roofline`, with a point for each launch rather than for each kernel.
--
-- trace_id                 As in `roofline`.
-- label                    As in `roofline`.
-- id                       The dispatch (`dispatches.id`).
-- source                   As in `roofline`.
-- name                     As in `roofline`.
-- variant                  As in `roofline`.
-- params                   As in `roofline`.
-- level                    As in `roofline`.
-- pipe                     As in `roofline`.
-- dtype                    As in `roofline`.
-- count                    As in `roofline`.
-- dur                      As in `roofline`.
-- flops                    As in `roofline`.
-- bytes                    As in `roofline`.
-- intensity                As in `roofline`.
-- tflops_per_s             As in `roofline`.
-- gb_per_s                 As in `roofline`.
-- peak_tflops_per_s        As in `roofline`.
-- peak_gb_per_s            As in `roofline`.
-- ridge                    As in `roofline`.
-- attainable_tflops_per_s  As in `roofline`.
-- sol_us                   As in `roofline`.
-- sol_pct                  As in `roofline`.
-- bound                    As in `roofline`.
-- missing                  As in `roofline`.
-- dispatch_id              As in `dispatches`.
-- grid_size                As in `dispatches`.
-- workgroup_size           As in `dispatches`.
-- Needs: hw_counters
CREATE VIEW dispatch_roofline AS
SELECT * EXCLUDE (is_single) FROM _bounded_points WHERE is_single;

-- The rows of `roofline` that a plot shows, by `place`: the longest of the base, for each variant, and those that pair
-- with them. A label that has nothing in common with the base is ranked by itself.
CREATE VIEW _ranked_points AS
WITH keyed AS (
  SELECT r.*, pairing_key, coalesce(r.tflops_per_s > 0 AND intensity > 0, false) AS is_drawn,
    dense_rank() OVER (PARTITION BY label, source, r.name, r.variant, pairing_key ORDER BY r.id) AS nth,
    label = first_value(label) OVER (ORDER BY label <> 'before', r.id) AS is_base
  FROM roofline r LEFT JOIN _benchmarks b ON b.trace_id = r.trace_id AND b.id = r.id
), paired AS (
  SELECT *, max(CASE WHEN is_base THEN id END) OVER pair AS base_id,
    max(CASE WHEN is_base THEN dur END) OVER pair AS base_dur, bool_or(is_drawn) OVER pair AS is_pair_drawn
  FROM keyed
  WINDOW pair AS (PARTITION BY source, name, variant, pairing_key, nth)
), related AS (
  SELECT *, count(base_id) OVER (PARTITION BY label) = 0 AS is_apart FROM paired
)
SELECT * EXCLUDE (pairing_key, nth, is_base, base_id, base_dur, is_pair_drawn, is_apart),
  dense_rank() OVER (
    PARTITION BY variant, CASE WHEN is_apart THEN label END
    ORDER BY is_pair_drawn DESC, CASE WHEN is_apart THEN dur ELSE base_dur END DESC, coalesce(base_id, id)
  ) AS place
FROM related
WHERE is_apart OR base_id IS NOT NULL;
