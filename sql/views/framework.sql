-- One row per framework op.
--
-- trace_id      The trace.
-- id, op        The event, as in `events`, and its name.
-- ts, dur       Its start and length, in ns.
-- input_dims, input_types  The shapes and types of its arguments, as JSON without spaces.
-- kernel_count  The pieces of device work whose innermost op it is.
-- self_gpu_dur  Their busy time, in ns; NULL if there are none.
-- gpu_dur       The busy time of all work launched within it, nested ops included.
-- input_strides, concrete_inputs  The strides of its tensors and the values of its scalars, as JSON.
-- Needs: ops
CREATE VIEW ops AS
SELECT trace_id, id, op, ts, dur, input_dims, input_types, kernel_count, self_gpu_dur, gpu_dur,
  input_strides, concrete_inputs
FROM _ops;

-- `op_summary` in whole nanoseconds.
CREATE VIEW _op_totals AS
WITH charged AS (
  SELECT trace_id, coalesce(op_id, launch_id) AS id, coalesce(op, launch) AS op,
    count(*) AS kernel_count, busy_time(ts, dur) AS gpu_dur
  FROM _work
  GROUP BY 1, 2, 3
)
SELECT trace_id, op, nullif(count(id), 0) AS count, sum(kernel_count) AS kernel_count,
  sum(gpu_dur) AS gpu_dur
FROM charged
GROUP BY trace_id, op;

-- Device time by op. Each piece of work is charged once: to its innermost op, else to its launch.
--
-- trace_id      The trace.
-- op            The name of the op or runtime call; NULL for work that has neither.
-- count         The events of that name that have work.
-- kernel_count  The pieces of work.
-- gpu_us        The sum of those events' busy times.
-- gpu_pct       Its share of the trace's sum of `gpu_us`.
-- Needs: device_work
CREATE VIEW op_summary AS
SELECT trace_id, op, count, kernel_count, gpu_dur / 1e3 AS gpu_us,
  100.0 * gpu_dur / nullif(sum(gpu_dur) OVER (PARTITION BY trace_id), 0) AS gpu_pct
FROM _op_totals;

-- One row per profiler step. Work belongs to the step in which its launch starts, even if it runs later.
--
-- trace_id      The trace.
-- id, step      The host's annotation, as in `events`, and its number.
-- ts, dur       Its start and length on the host, in ns.
-- kernel_count  The pieces of device work.
-- kernel_dur    The sum of their durations, in ns.
-- gpu_dur       Their busy time, in ns.
-- Needs: steps
CREATE VIEW steps AS
WITH work AS (
  SELECT trace_id, step_id, count(*) AS kernel_count, sum(dur) AS kernel_dur,
    busy_time(ts, dur) AS gpu_dur
  FROM _work
  GROUP BY trace_id, step_id
)
SELECT s.trace_id, id, step, ts, dur, coalesce(kernel_count, 0) AS kernel_count, kernel_dur, gpu_dur
FROM _steps s LEFT JOIN work w ON w.trace_id = s.trace_id AND w.step_id = s.id;

-- Device time by class of nn.Module. The backward pass runs outside the modules, so it is not here.
--
-- trace_id     The trace.
-- module       The class.
-- count        Its calls.
-- gpu_us       The busy time of the work launched within them; a call inside its own class counts once.
-- self_gpu_us  That of the work whose innermost module it is.
-- Needs: modules
CREATE VIEW module_summary AS
SELECT trace_id, module, count(*) AS count,
  coalesce(sum(gpu_dur) FILTER (WHERE is_outermost), 0) / 1e3 AS gpu_us,
  coalesce(sum(self_gpu_dur), 0) / 1e3 AS self_gpu_us
FROM _module_calls
GROUP BY trace_id, module;

-- One row per allocation or release by PyTorch's allocator.
--
-- trace_id  The trace.
-- id, ts    The event, as in `events`, and its time in ns.
-- device    The device's index; NULL for host memory.
-- bytes     The size; negative for a release.
-- allocated_bytes, reserved_bytes  The allocator's totals after it.
-- Needs: allocations
CREATE VIEW allocations AS
SELECT trace_id, id, ts,
  CASE WHEN json_get_int(args, 'Device Type') IS DISTINCT FROM 0
    THEN json_get_int(args, 'Device Id') END AS device,
  json_get_int(args, 'Bytes') AS bytes,
  json_get_int(args, 'Total Allocated') AS allocated_bytes,
  json_get_int(args, 'Total Reserved') AS reserved_bytes
FROM events
WHERE name = '[memory]' AND ph IN ('i', 'I');
