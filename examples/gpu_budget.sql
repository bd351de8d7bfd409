-- A CI gate for GPU time. It exits with status 1 and names a trace that is over budget:
--
--     tracesql run/ -f examples/gpu_budget.sql -p step_ms=25 -p idle_pct=10
.default step_ms=20
.default idle_pct=25
.default exposed_comm_pct=10

-- The checks below pass where there are no rows, so every trace must have some
SELECT count(*) AS trace_count,
  assert(count(*) > 0 AND count(*) = count(s.trace_id),
    'every trace needs profiler steps with device work') AS ok
FROM traces t
LEFT JOIN (SELECT DISTINCT trace_id FROM steps WHERE gpu_dur > 0) s ON s.trace_id = t.trace_id;

-- The median step
WITH medians AS (
  SELECT trace_id, median(dur / 1e6) AS step_ms FROM steps GROUP BY trace_id
)
SELECT name, round(step_ms, 3) AS step_ms,
  assert(step_ms <= $step_ms,
    concat(name, ': a step takes ', round(step_ms, 3), ' ms; the budget is ', $step_ms)) AS ok
FROM medians JOIN traces USING (trace_id)
ORDER BY trace_id;

-- The time in which a device does not compute
WITH shares AS (
  SELECT trace_id, device AS gpu, 100 * idle_ms / total_ms AS idle_pct,
    100 * exposed_comm_ms / total_ms AS exposed_comm_pct
  FROM gpu_timeline
)
SELECT name, gpu, round(idle_pct, 1) AS idle_pct, round(exposed_comm_pct, 1) AS exposed_comm_pct,
  assert(idle_pct <= $idle_pct,
    concat(name, ': device ', gpu, ' is idle for ', round(idle_pct, 1), '%; the budget is ', $idle_pct)) AS idle_ok,
  assert(exposed_comm_pct <= $exposed_comm_pct,
    concat(name, ': device ', gpu, ' only communicates for ', round(exposed_comm_pct, 1),
      '%; the budget is ', $exposed_comm_pct)) AS comm_ok
FROM shares JOIN traces USING (trace_id)
ORDER BY trace_id, gpu;
