-- What is costly to parse: one row per build, sort of event and subject.
--
-- build       As in `compile_units`.
-- name        The name of the events, such as `ParseClass`.
-- detail      What was parsed: a name or a place in the source, as Clang wrote it. NULL if it wrote none.
-- count       The number of events.
-- unit_count  The number of units that have them.
-- total_ms    The sum of their durations, in ms. Rows contain one another, so do not add them.
-- self_ms     `total_ms` less the events inside, in ms. Rows may be added.
-- max_ms      The duration of the longest event, in ms.
-- Needs: compilation
CREATE VIEW parse_costs AS
SELECT build, name, detail, sum(count) AS count, count(*) AS unit_count, sum(dur) / 1e6 AS total_ms,
  sum(self_dur) / 1e6 AS self_ms, max(max_dur) / 1e6 AS max_ms
FROM _parse_costs
GROUP BY build, name, detail;

-- The constant expressions that are costly to evaluate: one row per build, sort of event and subject.
--
-- build       As in `compile_units`.
-- name        The name of the events, such as `EvaluateAsInitializer`.
-- detail      What was evaluated: a name or a place in the source, as Clang wrote it. NULL if it wrote none.
-- count       As in `parse_costs`.
-- unit_count  As in `parse_costs`.
-- total_ms    As in `parse_costs`.
-- self_ms     As in `parse_costs`.
-- max_ms      As in `parse_costs`.
-- Needs: compilation
CREATE VIEW constant_evaluations AS
SELECT build, name, detail, sum(count) AS count, count(*) AS unit_count, sum(dur) / 1e6 AS total_ms,
  sum(self_dur) / 1e6 AS self_ms, max(max_dur) / 1e6 AS max_ms
FROM _constant_evaluations
GROUP BY build, name, detail;
