-- Your own formulas for the bytes that a dispatch moves, as for an architecture that tracesql does not know. The
-- view is empty until you create a view of this name, with at most one row per dispatch. Your values then replace
-- the built-in values in `dispatches` and `roofline`.
--
-- trace_id   The trace (`traces.trace_id`).
-- id         The dispatch (`dispatches.id`).
-- lds_bytes  The bytes moved in the local data share; NULL keeps the built-in value.
-- l1_bytes   The bytes moved in the vector L1 cache; NULL keeps the built-in value.
-- l2_bytes   The bytes moved between L1 and L2; NULL keeps the built-in value.
-- hbm_bytes  The bytes moved between L2 and memory; NULL keeps the built-in value.
CREATE VIEW user_dispatch_bytes AS
SELECT CAST(NULL AS BIGINT) AS trace_id, CAST(NULL AS BIGINT) AS id, CAST(NULL AS DOUBLE) AS lds_bytes,
  CAST(NULL AS DOUBLE) AS l1_bytes, CAST(NULL AS DOUBLE) AS l2_bytes, CAST(NULL AS DOUBLE) AS hbm_bytes
WHERE false;

-- One row per dispatch, with the formulas that turn AMD's counters into operations, by pipe and type, and into bytes,
-- by memory level. The reader works out those of Nsight Compute.
CREATE VIEW _dispatch_work AS
WITH work AS (
  SELECT trace_id, id, dispatch_id, name, device, ts, dur, grid_size, workgroup_size, estimated, formulas,
    -- A vector instruction works on 64 lanes, and a fused multiply-add is two operations. RDNA counts only
    -- instructions, of whatever type.
    64 * (add_f16 + mul_f16 + 2 * fma_f16 + trans_f16) AS vector_fp16,
    CASE WHEN formulas = 'rdna3.5' THEN wave_size * rdna_valu
      ELSE 64 * (add_f32 + mul_f32 + 2 * fma_f32 + trans_f32) END AS vector_fp32,
    64 * (add_f64 + mul_f64 + 2 * fma_f64 + trans_f64) AS vector_fp64,
    64 * valu_i32 AS vector_int32,
    64 * valu_i64 AS vector_int64,
    -- A matrix counter ticks once in 512 operations. The counter F6F4 counts fp6 and fp4 together.
    512 * mfma_f16 AS matrix_fp16,
    512 * mfma_bf16 AS matrix_bf16,
    512 * mfma_f32 AS matrix_fp32,
    512 * mfma_f64 AS matrix_fp64,
    512 * mfma_f8 AS matrix_fp8,
    512 * mfma_f6f4 AS matrix_fp4,
    512 * mfma_i8 AS matrix_int8,
    -- In a cycle without a conflict, each bank of the local data share delivers four bytes.
    CASE WHEN formulas IS NOT NULL THEN 4 * lds_banks * (lds_cycles - lds_conflicts) END AS lds_bytes,
    CASE WHEN formulas LIKE 'cdna_' THEN 64 * l1_accesses END AS l1_bytes,
    CASE WHEN formulas = 'rdna3.5'
      THEN 32 * (rdna_l2_reads_32 + rdna_l2_writes_32) + 64 * (rdna_l2_reads_64 + rdna_l2_writes_64)
        + 128 * rdna_l2_reads_128
      ELSE 64 * (l2_writes + l2_atomics_with_return + l2_atomics_without_return)
        + CASE formulas WHEN 'cdna2' THEN 64 WHEN 'cdna3' THEN 128 WHEN 'cdna4' THEN 128 END * l2_reads
    END AS l2_bytes,
    CASE WHEN formulas = 'rdna3.5'
      THEN 32 * rdna_reads_32 + 64 * rdna_reads_64 + 96 * rdna_reads_96 + 128 * rdna_reads_128
        + 64 * rdna_writes_64 + 32 * (rdna_writes - rdna_writes_64)
      ELSE 64 * writes_64 + 32 * (writes - writes_64) + 32 * reads_32 + CASE
        WHEN formulas = 'cdna2' THEN 64 * (reads - reads_32)
        -- TCC_BUBBLE counts the reads of 128 bytes.
        WHEN formulas = 'cdna3' THEN 128 * bubbles + 64 * (reads - reads_32 - bubbles)
        WHEN formulas = 'cdna4' AND reads_128 IS NOT NULL THEN 64 * reads_64 + 128 * reads_128
        -- Without counters by size, each read that is not of 32 bytes counts as 128 (`estimated_hbm_reads`).
        WHEN formulas = 'cdna4' THEN 128 * (reads - reads_32)
      END
    END AS hbm_bytes
  FROM _dispatches
), of_both AS (
  SELECT trace_id, id, dispatch_id, name, device, ts, dur, grid_size, workgroup_size,
    vector_fp16, vector_fp32, vector_fp64, vector_int32, vector_int64, matrix_fp16, matrix_bf16, matrix_fp32,
    matrix_fp64, CAST(NULL AS DOUBLE) AS matrix_tf32, matrix_fp8, CAST(NULL AS DOUBLE) AS matrix_fp6, matrix_fp4,
    matrix_int8,
    -- Older architectures have no types below 16 bits, and so no counters for them.
    CASE WHEN formulas = 'rdna3.5' THEN vector_fp32
      ELSE vector_fp16 + vector_fp32 + vector_fp64 + matrix_fp16 + matrix_bf16 + matrix_fp32 + matrix_fp64
        + coalesce(matrix_fp8, 0) + coalesce(matrix_fp4, 0) END AS flops,
    lds_bytes, l1_bytes, l2_bytes, hbm_bytes, estimated
  FROM work
  UNION ALL
  SELECT trace_id, id, dispatch_id, name, device, ts, dur, grid_size, workgroup_size,
    vector_fp16, vector_fp32, vector_fp64, NULL AS vector_int32, NULL AS vector_int64, matrix_fp16, matrix_bf16,
    NULL AS matrix_fp32, matrix_fp64, matrix_tf32, matrix_fp8, matrix_fp6, matrix_fp4, matrix_int8, flops,
    NULL AS lds_bytes, l1_bytes, l2_bytes, hbm_bytes, false AS estimated
  FROM _nvidia_dispatches
)
SELECT w.trace_id, w.id, dispatch_id, name, device, ts, dur, grid_size, workgroup_size,
  vector_fp16, vector_fp32, vector_fp64, vector_int32, vector_int64, matrix_fp16, matrix_bf16, matrix_fp32,
  matrix_fp64, matrix_tf32, matrix_fp8, matrix_fp6, matrix_fp4, matrix_int8, flops,
  coalesce(u.lds_bytes, w.lds_bytes) AS lds_bytes,
  coalesce(u.l1_bytes, w.l1_bytes) AS l1_bytes,
  coalesce(u.l2_bytes, w.l2_bytes) AS l2_bytes,
  coalesce(u.hbm_bytes, w.hbm_bytes) AS hbm_bytes, estimated
FROM of_both w
LEFT JOIN user_dispatch_bytes u ON u.trace_id = w.trace_id AND u.id = w.id;

-- One row per dispatch, which is a kernel launch whose hardware counters rocprofiler-compute, rocprofv3 or Nsight
-- Compute has read, with the operations and bytes that they imply. `.schema _dispatch_work` shows AMD's formulas.
--
-- trace_id        The trace (`traces.trace_id`).
-- id              The dispatch's event (`events.id`).
-- dispatch_id     The profiler's number for the dispatch.
-- name            The name of the kernel.
-- device          The profiler's id of the GPU.
-- ts              The start of the dispatch, in ns; NULL if a workload gives none. Nsight Compute records
--                 none, and its launches lie end to end from 0.
-- dur             The length of the dispatch, in ns; NULL if its timestamps are missing or damaged.
-- grid_size       The number of work-items in the whole launch.
-- workgroup_size  The number of work-items in one workgroup.
-- flops           The floating-point operations of all types. On AMD GPUs idle lanes count, and a packed
--                 instruction counts once; RDNA counts each vector instruction once, of whatever type. NULL if a
--                 counter of the formula was not collected.
-- lds_bytes       The bytes moved in the local data share; NULL if a counter is missing or the architecture is
--                 unknown, and on NVIDIA GPUs.
-- l1_bytes        The bytes moved in the vector L1 cache, on AMD GPUs an upper bound; NULL if a counter is missing
--                 or the architecture is unknown, and on RDNA.
-- l2_bytes        The bytes moved between L1 and L2; NULL if a counter is missing or the architecture is unknown.
-- hbm_bytes       The bytes moved between L2 and memory; NULL if a counter is missing or the architecture is
--                 unknown.
-- estimated       Whether a counter of the formulas was not collected for this dispatch, and is the mean over the
--                 dispatches with its name, `grid_size` and `workgroup_size` that have it.
-- Needs: hw_counters
CREATE VIEW dispatches AS
SELECT trace_id, id, dispatch_id, name, device, ts, dur, grid_size, workgroup_size,
  TRY_CAST(round(flops) AS BIGINT) AS flops,
  TRY_CAST(round(lds_bytes) AS BIGINT) AS lds_bytes,
  TRY_CAST(round(l1_bytes) AS BIGINT) AS l1_bytes,
  TRY_CAST(round(l2_bytes) AS BIGINT) AS l2_bytes,
  TRY_CAST(round(hbm_bytes) AS BIGINT) AS hbm_bytes, estimated
FROM _dispatch_work;

-- The operations of each dispatch by class: one row per dispatch, pipe and element type in which the dispatch did
-- any work.
--
-- trace_id  The trace (`traces.trace_id`).
-- id        The dispatch (`dispatches.id`).
-- pipe      The units that did the work: `vector` or `matrix`.
-- dtype     The element type; on AMD GPUs `fp4` includes fp6.
-- ops       The number of operations; always positive.
-- Needs: hw_counters
CREATE VIEW dispatch_ops AS
WITH classes (pipe, dtype) AS (
  VALUES ('vector', 'fp16'), ('vector', 'fp32'), ('vector', 'fp64'), ('vector', 'int32'), ('vector', 'int64'),
    ('matrix', 'fp16'), ('matrix', 'bf16'), ('matrix', 'fp32'), ('matrix', 'fp64'), ('matrix', 'fp8'),
    ('matrix', 'tf32'), ('matrix', 'fp6'), ('matrix', 'fp4'), ('matrix', 'int8')
), counted AS (
  SELECT trace_id, id, pipe, dtype,
    CASE pipe
      WHEN 'vector' THEN CASE dtype
        WHEN 'fp16' THEN vector_fp16 WHEN 'fp32' THEN vector_fp32 WHEN 'fp64' THEN vector_fp64
        WHEN 'int32' THEN vector_int32 WHEN 'int64' THEN vector_int64 END
      ELSE CASE dtype
        WHEN 'fp16' THEN matrix_fp16 WHEN 'bf16' THEN matrix_bf16 WHEN 'fp32' THEN matrix_fp32
        WHEN 'fp64' THEN matrix_fp64 WHEN 'fp8' THEN matrix_fp8 WHEN 'fp4' THEN matrix_fp4
        WHEN 'tf32' THEN matrix_tf32 WHEN 'fp6' THEN matrix_fp6 WHEN 'int8' THEN matrix_int8 END
    END AS ops
  FROM classes CROSS JOIN _dispatch_work
)
SELECT trace_id, id, CAST(pipe AS VARCHAR) AS pipe, CAST(dtype AS VARCHAR) AS dtype,
  TRY_CAST(round(ops) AS BIGINT) AS ops
FROM counted WHERE ops > 0;
