-- One row per dispatch and hardware counter or metric that was collected for the dispatch.
--
-- trace_id  The trace (`traces.trace_id`).
-- id        The dispatch (`dispatches.id`).
-- counter   The name of the counter, such as `SQ_WAVES` or `dram__bytes.sum`.
-- value     The counter's value for the dispatch; never NULL. NVIDIA's are in ns, bytes, cycles, per second or
--           percent.
-- Needs: hw_counters
CREATE VIEW hw_counters AS
SELECT trace_id, id, counter, value FROM _counter_values;
