-- One row per link and phase, from the totals at the end of a trace of lld. Phases overlap and are summed over
-- threads, so do not add rows.
--
-- trace_id   The trace (`traces.trace_id`).
-- build      As in `compile_units`.
-- output     The file that was linked: the trace's name without `.time-trace`.
-- phase      The name of the events that lld added up, such as `Parse input files`.
-- count      The number of those events.
-- total_ms   The time in the phase, in ms.
-- total_pct  `total_ms` as a percentage of the `ExecuteLinker` total; NULL if that is missing or 0.
-- Needs: linking
CREATE VIEW link_phases AS
SELECT trace_id, build, output, substr(name, 7) AS phase, count, dur / 1e6 AS total_ms,
  100.0 * dur / nullif(max(CASE WHEN name = 'Total ExecuteLinker' THEN dur END) OVER (PARTITION BY trace_id), 0)
    AS total_pct
FROM _link_events
WHERE kind = 'total';

-- One row per link and input file that took long enough to be recorded.
--
-- trace_id  The trace (`traces.trace_id`).
-- build     As in `compile_units`.
-- output    As in `link_phases`.
-- file      The normalised path of the object, archive member or library.
-- total_ms  The time to parse it, in ms.
-- Needs: linking
CREATE VIEW link_inputs AS
SELECT trace_id, build, output, normalize_path(detail) AS file, sum(dur) / 1e6 AS total_ms
FROM _link_events
WHERE name = 'Parse input files' AND detail IS NOT NULL
GROUP BY trace_id, build, output, normalize_path(detail);
