-- Which ranks the others wait for in collectives, and why.
.default top=10

-- Ranks by the waits that they cause; an extra is the mean per step above the other ranks
-- Needs: collectives
WITH counted AS (
  SELECT *, count(cause) OVER (PARTITION BY rank, cause) AS cause_count FROM stragglers
)
SELECT rank, round(sum(round(caused_us * 1e3)) / 1e6, 3) AS caused_ms,
  first_value(cause ORDER BY cause_count DESC, caused_us DESC, cause) AS cause,
  round(avg(round(extra_computation_us * 1e3)) / 1e3, 1) AS computation_us,
  round(avg(round(extra_host_wait_us * 1e3)) / 1e3, 1) AS host_us,
  round(avg(round(extra_memcpy_us * 1e3)) / 1e3, 1) AS memcpy_us,
  round(sum(round(wait_us * 1e3)) / 1e6, 3) AS waited_ms,
  sum(last_count) AS last_count
FROM counted
GROUP BY rank
ORDER BY caused_ms DESC, rank
LIMIT $top;

-- The steps in which one rank caused most waiting
-- Needs: collectives
SELECT step, rank, round(caused_us / 1e3, 3) AS caused_ms, cause, round(extra_computation_us, 1) AS computation_us,
  round(extra_host_wait_us, 1) AS host_us, round(extra_memcpy_us, 1) AS memcpy_us
FROM stragglers
WHERE caused_us > 0
ORDER BY caused_ms DESC, step, rank
LIMIT $top;

-- Check the match
-- Layout: prose
-- Needs: collectives
SELECT concat(count(*) FILTER (WHERE NOT concurrent), ' of ', count(concurrent),
  ' matched collectives did not run on all ranks at once. Clocks that differ do no harm here, but ranks that began',
  ' to record at different collectives are matched wrongly: compare their rows in collectives.') AS note
FROM collective_skew
HAVING 2 * count(*) FILTER (WHERE NOT concurrent) > count(concurrent);
