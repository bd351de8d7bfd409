-- PyTorch's GEMM ops with their shapes and costs. linear, matmul and einsum call these.
CREATE VIEW _torch_gemms AS
WITH calls AS (
  -- Where a matrix is added, it is argument 0, and the operands follow it.
  SELECT *, op IN ('aten::addmm', 'aten::baddbmm', 'aten::_addmm_activation') AS adds
  FROM _ops
  WHERE op_family(op) = 'gemm'
),
operands AS (
  SELECT trace_id, id, op, ts, dur, pid, tid, gpu_dur,
    json_get_json(input_dims, CASE WHEN adds THEN 1 ELSE 0 END) AS a,
    json_get_json(input_dims, CASE WHEN adds THEN 2 ELSE 1 END) AS b,
    json_get_json(input_strides, CASE WHEN adds THEN 1 ELSE 0 END) AS a_strides,
    json_get_json(input_strides, CASE WHEN adds THEN 2 ELSE 1 END) AS b_strides,
    dtype_name(json_get_str(input_types, CASE WHEN adds THEN 1 ELSE 0 END)) AS dtype,
    CASE
      WHEN adds THEN TRY_CAST(json_get_str(concrete_inputs, 3) AS DOUBLE) IS DISTINCT FROM 0
      WHEN op = 'aten::_scaled_mm' THEN json_get_str(input_types, 4) <> ''
      ELSE false
    END AS bias,
    tensor_elements(input_dims, CASE WHEN adds THEN 0 ELSE 4 END) AS bias_elements,
    CASE op WHEN 'aten::_scaled_mm' THEN 2.0 WHEN 'aten::_int_mm' THEN 4.0 END AS output_size
  FROM calls
),
located AS (
  -- The place of the rows among the dimensions; NULL for a shape that is no matrix or not known.
  SELECT *,
    CASE WHEN a || b NOT LIKE '%-%' THEN CASE json_length(a) WHEN 2 THEN 0 WHEN 3 THEN 1 END END AS axis
  FROM operands
),
shapes AS (
  SELECT trace_id, id, op, ts, dur, pid, tid, gpu_dur, dtype, bias, bias_elements, output_size,
    json_get_int(a, axis) AS m, json_get_int(b, axis + 1) AS n, json_get_int(a, axis + 1) AS k,
    CASE axis WHEN 0 THEN 1 WHEN 1 THEN json_get_int(a, 0) END AS batch,
    CASE 1 WHEN json_get_int(a_strides, axis + 1) THEN false WHEN json_get_int(a_strides, axis) THEN true END AS trans_a,
    CASE 1 WHEN json_get_int(b_strides, axis + 1) THEN false WHEN json_get_int(b_strides, axis) THEN true END AS trans_b
  FROM located
)
SELECT trace_id, id, op, m, n, k, batch, bias, dtype, trans_a, trans_b,
  gemm_flops(m, n, k, batch, bias) AS flops,
  gemm_bytes(m, n, k, batch, dtype)
    + CASE WHEN bias THEN bias_elements * dtype_bytes(dtype) ELSE 0 END
    + coalesce((output_size - dtype_bytes(dtype)) * batch * m * n, 0) AS bytes,
  gpu_dur, ts, dur, pid, tid
FROM shapes;

-- One row per matrix multiplication: A is `[batch,] m x k` and B is `[batch,] k x n`.
--
-- trace_id      The trace.
-- id, op        The op, as in `ops` and `hlo_ops`.
-- m, n, k, batch  Its sizes; NULL if shapes were not recorded.
-- bias          Whether a vector or matrix is added.
-- dtype         The type of A.
-- trans_a, trans_b  Whether the operand is transposed in memory, in row-major terms; NULL without strides.
-- flops         batch * (2mnk + mn if bias).
-- bytes         The least traffic: each operand and the result once.
-- intensity     `flops` per byte.
-- gpu_dur       As in `ops`, in ns, so with a library's fills and copies; NULL without device work.
-- tflops_per_s  `flops` over `gpu_dur`.
-- Needs: ops, shapes
CREATE VIEW gemms AS
WITH every AS (
  SELECT * EXCLUDE (ts, dur, pid, tid) FROM _torch_gemms
  UNION ALL
  SELECT * EXCLUDE (family, ts, dur, pid, tid) FROM _xla_costs WHERE family = 'gemm'
)
SELECT trace_id, id, op, m, n, k, batch, bias, dtype, trans_a, trans_b, flops, bytes,
  arithmetic_intensity(flops, bytes) AS intensity, gpu_dur,
  flops / nullif(gpu_dur, 0) / 1e3 AS tflops_per_s
FROM every;

-- Cost models of your own. It is empty until you create a view of this name, whose rows then join
-- `op_costs` and replace the built-in model of the same op.
--
-- trace_id, id  The op, as in `ops`.
-- family        Any name for the model.
-- dtype         A canonical type, as `dtype_name` gives it.
-- flops, bytes  The op's cost.
CREATE VIEW user_op_costs AS
SELECT trace_id, id, op AS family, op AS dtype, 0.0 AS flops, 0.0 AS bytes FROM _ops WHERE false;

-- The outermost modelled ops, with their costs. A user's model of an op goes before ours.
CREATE VIEW _outermost_costs AS
WITH modelled AS (
  SELECT o.trace_id, o.id, op, CAST(family AS TEXT) AS family, CAST(dtype AS TEXT) AS dtype,
    CAST(flops AS DOUBLE) AS flops, CAST(bytes AS DOUBLE) AS bytes, gpu_dur, ts, dur, pid, tid,
    0 AS precedence
  FROM (SELECT trace_id, id, family, dtype, flops, bytes FROM user_op_costs) u
  JOIN _ops o ON o.trace_id = u.trace_id AND o.id = u.id
  UNION ALL
  SELECT trace_id, id, op, 'gemm', dtype, flops, bytes, gpu_dur, ts, dur, pid, tid, 1
  FROM _torch_gemms
  UNION ALL
  SELECT trace_id, id, op, op_family(op), dtype_name(json_get_str(input_types, 0)),
    CASE WHEN input_dims IS NOT NULL THEN op_flops(op, input_dims, input_types, concrete_inputs) END,
    op_bytes(op, input_dims, input_types, concrete_inputs), gpu_dur, ts, dur, pid, tid, 1
  FROM _ops
  WHERE op_family(op) <> 'gemm'
  UNION ALL
  SELECT trace_id, id, op, family, dtype, flops, bytes, gpu_dur, ts, dur, pid, tid, 1
  FROM _xla_costs
)
SELECT trace_id, id, op, family, dtype, flops, bytes, gpu_dur
FROM modelled
QUALIFY coalesce(ts >= max(ts + greatest(dur, 1)) OVER (
  PARTITION BY trace_id, pid, tid ORDER BY id, precedence
  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true);

-- One row per op that has a cost model and is not inside another that has, so sums count nothing twice.
--
-- trace_id      The trace.
-- id, op        The op, as in `ops`.
-- family        `gemm`, `conv`, `conv_backward`, `attention`, `attention_backward`, `elementwise`,
--               `copy`, `reduce`, `norm`, or one from `user_op_costs`.
-- dtype         The type of its first operand.
-- flops         Its arithmetic; NULL if an argument that the model needs was not recorded.
-- bytes         The least traffic that it needs, not a measurement: with cached data a rate can pass the peak.
-- intensity     `flops` per byte.
-- gpu_dur       As in `ops`, in ns.
-- tflops_per_s, gb_per_s  `flops` and `bytes` over `gpu_dur`.
-- Needs: ops, shapes
CREATE VIEW op_costs AS
SELECT trace_id, id, op, family, dtype, flops, bytes,
  arithmetic_intensity(flops, bytes) AS intensity, gpu_dur,
  flops / nullif(gpu_dur, 0) / 1e3 AS tflops_per_s, bytes / nullif(gpu_dur, 0) AS gb_per_s
FROM _outermost_costs;
