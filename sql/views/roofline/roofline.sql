-- The roofline's points from hardware counters: one row per kernel name and memory level, with the kernel's
-- dispatches added up.
CREATE VIEW _counter_points AS
WITH levels (level) AS (
  VALUES ('lds'), ('l1'), ('l2'), ('hbm')
), members AS (
  SELECT *, count(dur) OVER (PARTITION BY trace_id, name) AS timed_count FROM _dispatch_work
), kernels AS (
  SELECT trace_id, min(id) AS id, name, count(*) AS count, sum(dur) AS dur,
    -- A total is NULL if the amount of any dispatch is NULL.
    CASE WHEN count(flops) = count(*) THEN sum(flops) END AS flops,
    CASE WHEN count(vector_int32) = count(*) THEN sum(vector_int32) END AS vector_int32,
    CASE WHEN count(vector_int64) = count(*) THEN sum(vector_int64) END AS vector_int64,
    CASE WHEN count(matrix_int8) = count(*) THEN sum(matrix_int8) END AS matrix_int8,
    CASE WHEN count(lds_bytes) = count(*) THEN sum(lds_bytes) END AS lds_bytes,
    CASE WHEN count(l1_bytes) = count(*) THEN sum(l1_bytes) END AS l1_bytes,
    CASE WHEN count(l2_bytes) = count(*) THEN sum(l2_bytes) END AS l2_bytes,
    CASE WHEN count(hbm_bytes) = count(*) THEN sum(hbm_bytes) END AS hbm_bytes,
    -- The pipe and type in which the kernel does most operations. In a tie, the first class listed wins.
    CASE nullif(greatest(
        sum(matrix_bf16), sum(matrix_fp16), sum(matrix_fp32), sum(matrix_fp4), sum(matrix_fp6), sum(matrix_fp64),
        sum(matrix_fp8), sum(matrix_int8), sum(matrix_tf32), sum(vector_fp16), sum(vector_fp32), sum(vector_fp64)), 0)
      WHEN sum(matrix_bf16) THEN 'matrix:bf16'
      WHEN sum(matrix_fp16) THEN 'matrix:fp16'
      WHEN sum(matrix_fp32) THEN 'matrix:fp32'
      WHEN sum(matrix_fp4) THEN 'matrix:fp4'
      WHEN sum(matrix_fp6) THEN 'matrix:fp6'
      WHEN sum(matrix_fp64) THEN 'matrix:fp64'
      WHEN sum(matrix_fp8) THEN 'matrix:fp8'
      WHEN sum(matrix_int8) THEN 'matrix:int8'
      WHEN sum(matrix_tf32) THEN 'matrix:tf32'
      WHEN sum(vector_fp16) THEN 'vector:fp16'
      WHEN sum(vector_fp32) THEN 'vector:fp32'
      WHEN sum(vector_fp64) THEN 'vector:fp64'
    END AS class
  FROM members
  WHERE dur IS NOT NULL OR timed_count = 0
  GROUP BY trace_id, name
), classified AS (
  SELECT k.*,
    CASE WHEN r.dtype IS NULL THEN split_part(class, ':', 1) ELSE r.pipe END AS pipe,
    coalesce(r.dtype, split_part(class, ':', 2)) AS dtype
  FROM _roof r CROSS JOIN kernels k
)
SELECT trace_id, id, name, level, pipe, dtype, count, dur,
  -- Under an integer roof, only the operations of that integer class count.
  CASE
    WHEN dtype = 'int8' AND pipe IS DISTINCT FROM 'vector' THEN matrix_int8
    WHEN dtype = 'int32' THEN vector_int32
    WHEN dtype = 'int64' THEN vector_int64
    WHEN dtype IS NULL OR dtype NOT LIKE '%int%' THEN flops
  END AS flops,
  CASE level WHEN 'lds' THEN lds_bytes WHEN 'l1' THEN l1_bytes WHEN 'l2' THEN l2_bytes ELSE hbm_bytes END AS bytes
FROM levels CROSS JOIN classified;

-- The roofline's points from counters, cost models and benchmarks, with their rates. `pipe` is NULL where
-- `roofline` chooses it from the device's peaks.
CREATE VIEW _roofline_points AS
WITH modelled AS (
  SELECT c.trace_id, min(id) AS id, op, roof_dtype, level, count(*) AS count, sum(gpu_dur) AS dur,
    sum(flops) AS total_flops, sum(bytes) AS total_bytes
  FROM _features f JOIN op_costs c ON c.trace_id = f.trace_id
  -- Where counters have measured the kernels, an op without shapes would only repeat their time.
  WHERE gpu_dur IS NOT NULL AND (coalesce(flops, bytes) IS NOT NULL OR NOT hw_counters)
  GROUP BY c.trace_id, op, dtype, flops, bytes, roof_dtype, level
), points AS (
  SELECT trace_id, id, 'counters' AS source, name, NULL AS variant, NULL AS params, level, pipe, dtype, count, dur,
    flops, bytes, flops / nullif(dur, 0) / 1e3 AS tflops_per_s, bytes / nullif(dur, 0) AS gb_per_s
  FROM _counter_points
  UNION ALL
  SELECT trace_id, id, 'model' AS source, op, NULL AS variant, NULL AS params, level, NULL AS pipe, roof_dtype,
    count, dur, total_flops, total_bytes, total_flops / nullif(dur, 0) / 1e3, total_bytes / nullif(dur, 0)
  FROM modelled
  UNION ALL
  SELECT trace_id, id, 'benchmark' AS source, name, variant, params, 'hbm' AS level, split_part(roof, ':', 1),
    coalesce(split_part(roof, ':', 2), dtype), 1, dur, flops, bytes, tflops_per_s, gb_per_s
  FROM benchmarks
)
SELECT trace_id, id, CAST(source AS VARCHAR) AS source, name, variant, params, CAST(level AS VARCHAR) AS level,
  CASE WHEN r.dtype IS NULL THEN p.pipe ELSE r.pipe END AS pipe, coalesce(r.dtype, p.dtype) AS dtype,
  count, dur, flops, bytes, tflops_per_s, gb_per_s
FROM _roof r CROSS JOIN points p;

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
-- Needs: costs
CREATE VIEW roofline AS
WITH held AS (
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
    b.gb_per_s AS peak_gb_per_s
  FROM _roofline_points p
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
  END AS VARCHAR) AS bound
FROM shares;
