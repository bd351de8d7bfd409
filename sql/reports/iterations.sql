-- The iterations of a loop, found from kernel names: their period, its spread, and the outliers.
.default top=10

-- Loops by device, the longest period first
-- Needs: device_work
WITH loops AS (
  SELECT trace_id, device, count(*) AS iteration_count, median(kernel_count) AS kernel_count,
    count(*) FILTER (WHERE differing_count > 0) AS uneven_count,
    median(period_dur / 1e6) AS period_ms,
    min(period_dur) AS min_period, max(period_dur) AS max_period,
    100.0 * sum(busy_dur) FILTER (WHERE period_dur IS NOT NULL) / nullif(sum(period_dur), 0) AS busy_pct
  FROM iterations
  GROUP BY trace_id, device
)
SELECT label, l.trace_id, l.device, iteration_count, uneven_count, CAST(kernel_count AS BIGINT) AS kernel_count,
  round(period_ms, 3) AS median_period_ms, round(min_period / 1e6, 3) AS min_period_ms,
  round(max_period / 1e6, 3) AS max_period_ms, round(busy_pct, 1) AS busy_pct
FROM loops l JOIN traces t ON t.trace_id = l.trace_id
ORDER BY period_ms DESC, l.trace_id, l.device
LIMIT $top;

-- The first 100 iterations, each at its longest over the devices
-- Plot: line
-- Needs: device_work
SELECT iteration, round(max(dur) / 1e6, 3) AS span_ms, round(max(busy_dur) / 1e6, 3) AS busy_ms
FROM iterations
WHERE iteration <= 100
GROUP BY iteration
ORDER BY iteration;

-- The iterations that exceed their device's shortest by most
-- Needs: device_work
WITH compared AS (
  SELECT *, dur - min(dur) OVER (PARTITION BY trace_id, device) AS excess FROM iterations
)
SELECT label, c.trace_id, c.device, iteration, round(dur / 1e6, 3) AS span_ms, round(excess / 1e6, 3) AS excess_ms,
  round(busy_dur / 1e6, 3) AS busy_ms, kernel_count, differing_count
FROM compared c JOIN traces t ON t.trace_id = c.trace_id
WHERE excess > 0
ORDER BY excess DESC, c.trace_id, c.device, iteration
LIMIT $top;
