-- A CI gate for compile time. It exits with status 1 and names what is over budget:
--
--     tracesql build/ -f examples/build_budget.sql -p total_s=900 -p unit_s=45
.default total_s=600
.default unit_s=30
.default template_s=60

-- The whole build, and its slowest unit
WITH build AS (
  SELECT count(*) AS unit_count, count(total_ms) AS timed_count, sum(total_ms) / 1e3 AS total_s,
    max(total_ms) / 1e3 AS unit_s, first_value(unit ORDER BY total_ms DESC, unit) AS slowest
  FROM compile_units
)
SELECT unit_count, round(total_s, 3) AS total_s, slowest, round(unit_s, 3) AS unit_s,
  assert(unit_count > 0 AND timed_count = unit_count,
    'there is no Clang trace, or one is cut short; compile with -ftime-trace') AS traces_ok,
  assert(total_s <= $total_s,
    concat('the units take ', round(total_s, 3), ' s; the budget is ', $total_s)) AS total_ok,
  assert(unit_s <= $unit_s,
    concat(slowest, ' takes ', round(unit_s, 3), ' s; the budget is ', $unit_s)) AS unit_ok
FROM build;

-- The costliest template
WITH costliest AS (
  SELECT pattern, outermost_ms / 1e3 AS template_s FROM template_groups ORDER BY 2 DESC, 1 LIMIT 1
)
SELECT pattern, round(template_s, 3) AS template_s,
  assert(template_s <= $template_s,
    concat(pattern, ' takes ', round(template_s, 3), ' s; the budget is ', $template_s)) AS ok
FROM costliest;
