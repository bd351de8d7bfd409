-- A CI gate for kernel benchmarks. It exits with status 1 and names what became slower:
--
--     tracesql before=main.log after=branch.log -f examples/benchmark_gate.sql -p may_remove=true
.default may_remove=false

-- The change against the base
WITH outcome AS (
  SELECT count(speedup) AS compared, exp(avg(ln(speedup))) AS speedup,
    count(*) FILTER (WHERE verdict = 'slower') AS slower, count(*) FILTER (WHERE status = 'removed') AS removed,
    first_value(concat_ws(' ', name, variant, params) ORDER BY speedup, name, variant, params)
      FILTER (WHERE verdict = 'slower') AS worst
  FROM benchmark_diff
)
SELECT compared, round(speedup, 3) AS geomean_speedup,
  assert(compared > 0, 'no benchmark is in both runs; attach them as before=FILE after=FILE') AS compared_ok,
  assert(slower = 0, concat(slower, ' slower, most of all ', worst)) AS speed_ok,
  assert(removed = 0 OR $may_remove, concat(removed, ' no longer run; -p may_remove=true allows that')) AS removed_ok
FROM outcome;
