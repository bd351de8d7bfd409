-- The builds labelled `before` and `after`, side by side: one row per unit, phase, template pattern and header.
-- Times are wall time and move with the machine's load. Counts at `-ftime-trace-granularity=0` do not.
--
-- scope         What the row compares: `unit`, `phase`, `template` or `header`.
-- name          The unit, the phase, the template's pattern or the header's path. A unit that either build
--               compiles in several targets is `unit (target)`, with a row for each.
-- status        `both`, `added` (only in `after`) or `removed` (only in `before`). `removed` can also mean that the
--               events are now too short to be recorded.
-- before_ms     The time in the build `before`, in ms: `total_ms` of a unit or phase, `outermost_ms` of a template
--               or header. NULL if that build lacks the name.
-- after_ms      The time in the build `after`, measured as `before_ms` is; NULL if that build lacks the name.
-- delta_ms      `after_ms` less `before_ms`, with a NULL counted as 0.
-- delta_pct     `delta_ms` as a percentage of `before_ms`; NULL if `before_ms` is NULL or 0.
-- before_count  The number of traces of the unit, or the `count` of the phase, template or header, in the build
--               `before`; 0 if that build lacks the name.
-- after_count   The same count in the build `after`; 0 if that build lacks the name.
-- Needs: compilation
CREATE VIEW build_diff AS
WITH units AS (
  SELECT build, unit, target, total_ms,
    min(coalesce(target, '')) OVER namesakes <> max(coalesce(target, '')) OVER namesakes AS is_shared
  FROM compile_units
  WHERE build IN ('before', 'after')
  WINDOW namesakes AS (PARTITION BY build, unit)
),
items AS (
  SELECT build, CAST('unit' AS TEXT) AS scope,
    CAST(CASE WHEN bool_or(is_shared) OVER (PARTITION BY unit) AND target IS NOT NULL
      THEN concat(unit, ' (', target, ')') ELSE unit END AS TEXT) AS name,
    total_ms AS ms, 1 AS count
  FROM units
  UNION ALL SELECT build, 'phase', substr(name, 7), dur / 1e6, count FROM _clang_events WHERE kind = 'total'
  UNION ALL SELECT build, 'template', pattern, outermost_ms, count FROM template_groups
  UNION ALL SELECT build, 'header', header, outermost_ms, count FROM headers
),
sides AS (
  -- Times are added as whole nanoseconds, so that the order of the files cannot change the last digit.
  SELECT scope, name,
    sum(round(ms * 1e6)) FILTER (WHERE build = 'before') AS before_ns,
    sum(round(ms * 1e6)) FILTER (WHERE build = 'after') AS after_ns,
    coalesce(sum(count) FILTER (WHERE build = 'before'), 0) AS before_count,
    coalesce(sum(count) FILTER (WHERE build = 'after'), 0) AS after_count,
    CASE WHEN min(build) <> max(build) THEN 'both' WHEN min(build) = 'after' THEN 'added' ELSE 'removed' END AS status
  FROM items
  WHERE build IN ('before', 'after')
  GROUP BY scope, name
)
SELECT scope, name, CAST(status AS TEXT) AS status, before_ns / 1e6 AS before_ms, after_ns / 1e6 AS after_ms,
  (coalesce(after_ns, 0) - coalesce(before_ns, 0)) / 1e6 AS delta_ms,
  100 * (coalesce(after_ns, 0) - before_ns) / nullif(before_ns, 0) AS delta_pct,
  before_count, after_count
FROM sides;
