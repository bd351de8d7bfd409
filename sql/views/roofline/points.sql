-- The points from hardware counters, at each memory level: one for all dispatches of a kernel name, and one, with
-- `is_single`, for each dispatch.
CREATE VIEW _counter_points AS
WITH levels (level) AS (
  VALUES ('lds'), ('l1'), ('l2'), ('hbm')
), members AS (
  SELECT *, count(dur) OVER (PARTITION BY trace_id, name) AS timed_count FROM _dispatch_work
), totals AS (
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
    sum(matrix_bf16) AS matrix_bf16, sum(matrix_fp16) AS matrix_fp16, sum(matrix_fp32) AS matrix_fp32,
    sum(matrix_fp4) AS matrix_fp4, sum(matrix_fp6) AS matrix_fp6, sum(matrix_fp64) AS matrix_fp64,
    sum(matrix_fp8) AS matrix_fp8, sum(matrix_tf32) AS matrix_tf32, sum(vector_fp16) AS vector_fp16,
    sum(vector_fp32) AS vector_fp32, sum(vector_fp64) AS vector_fp64,
    false AS is_single, CAST(NULL AS BIGINT) AS dispatch_id, CAST(NULL AS BIGINT) AS grid_size,
    CAST(NULL AS BIGINT) AS workgroup_size
  FROM members
  WHERE dur IS NOT NULL OR timed_count = 0
  GROUP BY trace_id, name
  UNION ALL
  SELECT trace_id, id, name, 1 AS count, dur, flops, vector_int32, vector_int64, matrix_int8, lds_bytes, l1_bytes,
    l2_bytes, hbm_bytes, matrix_bf16, matrix_fp16, matrix_fp32, matrix_fp4, matrix_fp6, matrix_fp64, matrix_fp8,
    matrix_tf32, vector_fp16, vector_fp32, vector_fp64, true AS is_single, dispatch_id, grid_size, workgroup_size
  FROM _dispatch_work
), with_integers AS (
  -- Below about their ridge of 8 operations per byte of L1, integers are mostly the arithmetic of addresses.
  SELECT *, CASE WHEN vector_int32 >= 8 * l1_bytes THEN vector_int32 END AS int32_work,
    CASE WHEN vector_int64 >= 8 * l1_bytes THEN vector_int64 END AS int64_work
  FROM totals
), classified AS (
  -- The pipe and type with most operations. In a tie, the first class listed wins.
  SELECT *, CASE nullif(greatest(matrix_bf16, matrix_fp16, matrix_fp32, matrix_fp4, matrix_fp6, matrix_fp64,
      matrix_fp8, matrix_int8, matrix_tf32, vector_fp16, vector_fp32, vector_fp64, int32_work, int64_work), 0)
    WHEN matrix_bf16 THEN 'matrix:bf16'
    WHEN matrix_fp16 THEN 'matrix:fp16'
    WHEN matrix_fp32 THEN 'matrix:fp32'
    WHEN matrix_fp4 THEN 'matrix:fp4'
    WHEN matrix_fp6 THEN 'matrix:fp6'
    WHEN matrix_fp64 THEN 'matrix:fp64'
    WHEN matrix_fp8 THEN 'matrix:fp8'
    WHEN matrix_int8 THEN 'matrix:int8'
    WHEN matrix_tf32 THEN 'matrix:tf32'
    WHEN vector_fp16 THEN 'vector:fp16'
    WHEN vector_fp32 THEN 'vector:fp32'
    WHEN vector_fp64 THEN 'vector:fp64'
    WHEN int32_work THEN 'vector:int32'
    WHEN int64_work THEN 'vector:int64'
  END AS class
  FROM with_integers
)
SELECT trace_id, id, CAST('counters' AS VARCHAR) AS source, name, CAST(NULL AS VARCHAR) AS variant,
  CAST(NULL AS VARCHAR) AS params, CAST(level AS VARCHAR) AS level, CAST(split_part(class, ':', 1) AS VARCHAR) AS pipe,
  CAST(split_part(class, ':', 2) AS VARCHAR) AS dtype, count, dur, flops,
  CASE level WHEN 'lds' THEN lds_bytes WHEN 'l1' THEN l1_bytes WHEN 'l2' THEN l2_bytes ELSE hbm_bytes END AS bytes,
  CAST(NULL AS DOUBLE) AS printed_tflops_per_s, CAST(NULL AS DOUBLE) AS printed_gb_per_s,
  matrix_int8, vector_int32, vector_int64, is_single, dispatch_id, grid_size, workgroup_size
FROM levels CROSS JOIN classified;

-- The points from counters, cost models and benchmarks, each with the class that it is held to. `pipe` is NULL where
-- `--roof` names none.
CREATE VIEW _roofline_points AS
WITH modelled AS (
  SELECT c.trace_id, min(id) AS id, op, roof_dtype, level, count(*) AS count, sum(gpu_dur) AS dur,
    sum(flops) AS total_flops, sum(bytes) AS total_bytes
  FROM _features f JOIN op_costs c ON c.trace_id = f.trace_id
  -- Where counters have measured the kernels, an op without shapes would only repeat their time.
  WHERE gpu_dur IS NOT NULL AND (coalesce(flops, bytes) IS NOT NULL OR NOT hw_counters)
  GROUP BY c.trace_id, op, dtype, flops, bytes, roof_dtype, level
), points AS (
  SELECT * FROM _counter_points
  UNION ALL BY NAME
  SELECT trace_id, id, 'model' AS source, op AS name, level, roof_dtype AS dtype, count, dur, total_flops AS flops,
    total_bytes AS bytes, false AS is_single
  FROM modelled
  UNION ALL BY NAME
  SELECT trace_id, id, 'benchmark' AS source, name, variant, params, 'hbm' AS level, split_part(roof, ':', 1) AS pipe,
    coalesce(split_part(roof, ':', 2), dtype) AS dtype, 1 AS count, dur, flops, bytes,
    tflops_per_s AS printed_tflops_per_s, gb_per_s AS printed_gb_per_s, false AS is_single
  FROM benchmarks
), owned AS (
  SELECT p.*, CASE WHEN p.pipe IS NOT NULL OR p.dtype IS NULL THEN p.pipe
    WHEN matrix_peak IS NOT NULL THEN 'matrix' ELSE 'vector' END AS own_pipe
  FROM points p LEFT JOIN _compute_peaks c ON c.trace_id = p.trace_id AND c.dtype = p.dtype
), matched AS (
  -- Where `--roof` lists the point's type alone, and with its pipe.
  SELECT p.*, r.pipe AS first_pipe, r.dtype AS first_dtype,
    nullif(strpos(listed, ',' || p.dtype || ','), 0) AS bare_place,
    nullif(strpos(listed, ',' || own_pipe || ':' || p.dtype || ','), 0) AS piped_place
  FROM _roof r CROSS JOIN owned p
), held AS (
  SELECT *,
    CASE WHEN first_dtype IS NULL OR piped_place = least(piped_place, bare_place) THEN own_pipe
      WHEN bare_place IS NULL THEN first_pipe END AS roof_pipe,
    CASE WHEN coalesce(bare_place, piped_place) IS NULL THEN coalesce(first_dtype, dtype) ELSE dtype END AS roof_dtype
  FROM matched
)
SELECT trace_id, id, CAST(source AS VARCHAR) AS source, name, variant, params, CAST(level AS VARCHAR) AS level,
  CAST(roof_pipe AS VARCHAR) AS pipe, CAST(roof_dtype AS VARCHAR) AS dtype, count, dur,
  -- Under an integer roof, only the counted operations of that class count.
  CASE
    WHEN source <> 'counters' OR roof_dtype IS NULL OR roof_dtype NOT LIKE '%int%' THEN flops
    WHEN roof_dtype = 'int8' AND roof_pipe IS DISTINCT FROM 'vector' THEN matrix_int8
    WHEN roof_dtype = 'int32' THEN vector_int32
    WHEN roof_dtype = 'int64' THEN vector_int64
  END AS flops,
  bytes, printed_tflops_per_s, printed_gb_per_s, is_single, dispatch_id, grid_size, workgroup_size
FROM held;
