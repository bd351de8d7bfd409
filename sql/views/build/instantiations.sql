-- One row per recorded instantiation of a template.
--
-- trace_id   The trace (`traces.trace_id`).
-- build      As in `compile_units`.
-- unit       As in `compile_units`.
-- id         The event (`events.id`). `ancestors(id)` shows what caused the instantiation.
-- entity     What was instantiated: `class` or `function`.
-- detail     The full name, with all template arguments; NULL if Clang wrote none.
-- template   The name up to its first argument list, such as `std::vector`.
-- pattern    The name with `<$>` for each argument list, such as `std::vector<$>::push_back`.
-- namespace  `template` up to its first `::`; NULL if it has no `::`.
-- arg_count  The number of arguments in the name's first argument list; NULL if there is no list, or the brackets
--            do not balance.
-- arg_depth  How deeply argument lists nest in the name; NULL if the brackets do not balance.
-- ts         The start, in ns since the compiler started.
-- dur        The length, in ns, nested instantiations included.
-- own_dur    `dur` less the time of the instantiations nested in this one, in ns.
-- caller_id  The `id` of the nearest enclosing instantiation; NULL if there is none.
-- nesting    The number of enclosing instantiations.
-- recursion  The number of enclosing instantiations that have the same `pattern`.
-- file       The file that declares the template; NULL without `-ftime-trace-verbose`.
-- line       The line of the declaration in `file`; NULL without `-ftime-trace-verbose`.
-- Needs: compilation
CREATE VIEW instantiations AS
SELECT trace_id, build, unit, id,
  CAST(CASE name WHEN 'InstantiateClass' THEN 'class' ELSE 'function' END AS TEXT) AS entity,
  detail, template, pattern,
  CASE WHEN template LIKE '%::%' THEN CAST(split_part(template, '::', 1) AS TEXT) END AS namespace,
  CAST(array_length(template_args(detail)) AS BIGINT) AS arg_count, template_depth(detail) AS arg_depth,
  ts, dur, own_dur, caller_id, nesting, recursion, file, line
FROM _instantiations;

-- One row per build and pattern: all instantiations of `std::vector<$>::push_back`, for example, are added up in
-- one row.
--
-- build            As in `compile_units`.
-- pattern          As in `instantiations`.
-- template         As in `instantiations`.
-- count            The number of instantiations with this pattern.
-- outermost_count  The number of instantiations that lie inside no other with this pattern.
-- distinct_count   The number of different full names among the instantiations.
-- unit_count       The number of units that instantiate the pattern.
-- inclusive_ms     The sum of the durations of all the instantiations, in ms. Recursion counts once per level.
-- outermost_ms     The time that would go if the template went, in ms: recursion counts once. Groups contain one
--                  another, so do not add rows.
-- own_ms           The time in the instantiations, less all instantiations nested in them, in ms. Rows may be
--                  added.
-- max_ms           The duration of the longest instantiation, in ms.
-- max_recursion    The deepest recursion: the greatest `instantiations.recursion` in the group.
-- Needs: compilation
CREATE VIEW template_groups AS
SELECT build, pattern, min(first_template) AS template, count(*) AS count,
  count(*) FILTER (WHERE recursion = 0) AS outermost_count,
  count(DISTINCT detail_hash) AS distinct_count,
  count(*) FILTER (WHERE is_first_of_pattern) AS unit_count,
  sum(dur) / 1e6 AS inclusive_ms,
  sum(dur) FILTER (WHERE recursion = 0) / 1e6 AS outermost_ms,
  sum(own_dur) / 1e6 AS own_ms,
  max(dur) / 1e6 AS max_ms,
  max(recursion) AS max_recursion
FROM _instantiations
GROUP BY build, pattern;

-- One row per build and instantiated class or function, by full name. It shows the work that several units repeat.
--
-- build             As in `compile_units`.
-- detail            As in `instantiations`.
-- entity            As in `instantiations`.
-- pattern           As in `instantiations`.
-- count             The number of instantiations with this full name. Overloads share a name, so a unit can have
--                   several.
-- unit_count        The number of units that instantiate the name.
-- inclusive_ms      The sum of the durations of all the instantiations, in ms.
-- outermost_ms      The time in the instantiations that lie inside no other of the same name, in ms. Rows contain
--                   one another, so do not add them.
-- own_ms            The time in the instantiations, less all instantiations nested in them, in ms. Rows may be
--                   added.
-- redundant_ms      `outermost_ms` less the share of the costliest unit of the host and of each GPU architecture, in
--                   ms: the most that instantiating the name only once could save. Do not add rows.
-- extern_candidate  Whether `extern template` can be written for the name: it is a function, several units of one
--                   architecture instantiate it, and it mentions no lambda and nothing anonymous or unnamed.
-- saving_ms         As `redundant_ms`, but without the time of the nameable functions inside, so that rows may be
--                   added. NULL unless `extern_candidate`.
-- Needs: compilation
CREATE VIEW instantiation_summary AS
WITH by_arch AS (
  SELECT build, detail, name, count(*) AS count,
    count(*) FILTER (WHERE is_first_of_detail) AS unit_count,
    sum(dur) AS inclusive, sum(dur) FILTER (WHERE is_outermost_of_detail) AS outermost,
    sum(own_dur) AS own, max(unit_dur) AS costliest_unit,
    sum(unit_extern_dur) FILTER (WHERE is_first_of_detail) - max(unit_extern_dur) AS saving
  FROM _instantiations
  GROUP BY build, detail, name, arch
), sums AS (
  SELECT build, detail, name, sum(count) AS count, sum(unit_count) AS unit_count, sum(inclusive) AS inclusive,
    sum(outermost) AS outermost, sum(own) AS own, sum(costliest_unit) AS costliest_units,
    sum(saving) FILTER (WHERE unit_count > 1) AS saving
  FROM by_arch
  GROUP BY build, detail, name
)
SELECT build, detail,
  CAST(CASE name WHEN 'InstantiateClass' THEN 'class' ELSE 'function' END AS TEXT) AS entity,
  template_pattern(detail) AS pattern, count, unit_count,
  inclusive / 1e6 AS inclusive_ms, outermost / 1e6 AS outermost_ms, own / 1e6 AS own_ms,
  (outermost - costliest_units) / 1e6 AS redundant_ms, saving IS NOT NULL AS extern_candidate,
  saving / 1e6 AS saving_ms
FROM sums;
