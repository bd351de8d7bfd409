-- One row per run of an HLO instruction in a JAX or XLA profile. The columns from `opcode` on need
-- the HLO, which the `.xplane.pb` has and the JSON beside it has not.
--
-- trace_id      The trace.
-- id, ts, dur   Its op event, as in `events`; the times are in ns.
-- device, stream  Where it ran; NULL on the CPU backend.
-- program_id    The compiled program, as decimal text: it can exceed BIGINT.
-- module        The program's name, such as `jit_dot`. Several programs can share one.
-- op            The instruction's name, such as `custom-call.1`.
-- kernel_count  Its pieces of device work; 0 on the CPU backend.
-- gpu_dur       Their busy time, in ns; NULL on the CPU backend, where the time is `dur`.
-- opcode        Such as `fusion`, `dot` or `custom-call`.
-- target        What a custom call calls.
-- scope         The path of `jit` and `named_scope` names; `transpose(jvp(` marks the backward pass.
-- source        The `file:line` that it comes from.
-- shape, operand_shapes  Its result and operands, such as `bf16[4096,2048]`.
-- split_k       For a GEMM: the number of slices into which the compiler cut `k`.
-- Needs: hlo
CREATE VIEW hlo_ops AS
SELECT trace_id, id, ts, dur, device, stream, program_id, module, op, kernel_count, gpu_dur,
  opcode, target, scope, source, shape, operand_shapes, split_k
FROM _hlo_runs;

-- XLA's GEMMs and convolutions with their costs.
CREATE VIEW _xla_costs AS
SELECT trace_id, id, op, family, m, n, k, batch, bias, dtype, trans_a, trans_b,
  CASE family
    WHEN 'gemm' THEN gemm_flops(m, n, k, batch, bias)
    ELSE outputs * (2 * taps + CASE WHEN bias THEN 1 ELSE 0 END)
  END AS flops,
  bytes, gpu_dur, ts, dur, pid, tid
FROM _hlo_runs
WHERE family IS NOT NULL;
