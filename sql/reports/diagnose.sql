-- What bounds the steps, what to fix first, and what a change would gain.
.default top=5

-- The critical path of the mean step, or of the whole run if it has no steps
-- Plot: bar
-- Needs: launches
WITH means AS (
  -- Added as whole nanoseconds, so that the order of the files cannot change a digit.
  SELECT avg(round(compute_ms * 1e6)) / 1e6 AS compute, avg(round(communication_ms * 1e6)) / 1e6 AS communication,
    avg(round(copy_ms * 1e6)) / 1e6 AS copy, avg(round(host_ms * 1e6)) / 1e6 AS host,
    avg(round(launch_delay_ms * 1e6)) / 1e6 AS launch_delay, avg(round(gap_ms * 1e6)) / 1e6 AS gap
  FROM critical_path_summary
), parts AS (
  SELECT unnest(['compute', 'communication', 'copy', 'host', 'launch_delay', 'gap']) AS bound,
    unnest([compute, communication, copy, host, launch_delay, gap]) AS ms
  FROM means
)
SELECT bound || ' (' || round(100 * ms / sum(ms) OVER (), 1) || '%)' AS bound, round(ms, 3) AS mean_ms
FROM parts
WHERE ms > 0
QUALIFY ms >= sum(ms) OVER () / 2000
ORDER BY ms DESC, 1;

-- Findings, the largest first
-- Layout: prose
-- Needs: launches
WITH totals AS (
  SELECT count(DISTINCT trace_id) AS all_traces, sum(dur) AS all_dur FROM step_spans
), rules AS (
  SELECT rule, sum(stake_dur) AS stake_dur, count(DISTINCT f.trace_id) AS trace_count, min(advice) AS advice,
    first_value(t.name ORDER BY stake_pct DESC, f.trace_id, pid) AS worst,
    first_value(evidence ORDER BY stake_pct DESC, f.trace_id, pid) AS evidence
  FROM findings f JOIN traces t ON t.trace_id = f.trace_id
  GROUP BY rule
)
SELECT
  CASE WHEN rule IS NULL THEN 'None: no rule has 5% of the time at stake. Look at the names on the path.'
  ELSE concat(row_number() OVER (ORDER BY stake_dur DESC, rule), '. ', rule, ': ',
    round(100.0 * stake_dur / all_dur, 1), '% of the time',
    CASE WHEN all_traces > 1 THEN concat(', in ', trace_count, ' of ', all_traces, ' traces; worst in ', worst) END)
  END AS finding,
  evidence, advice
FROM totals LEFT JOIN rules ON true
ORDER BY stake_dur DESC, rule;

-- Most time on the path, over all traces
-- Needs: launches
WITH sums AS (
  SELECT bound, name, sum(dur) AS dur FROM critical_path GROUP BY bound, name
)
SELECT round(sum(dur) / 1e6, 3) AS total_ms, round(100.0 * sum(dur) / sum(sum(dur)) OVER (), 1) AS path_pct, bound,
  CASE WHEN bound <> 'host' THEN kernel_label(name) ELSE coalesce(name, '(between events)') END AS name
FROM sums
GROUP BY 3, 4
ORDER BY total_ms DESC, 3, 4
LIMIT $top;

-- Calls that waited for a device
-- Needs: launches
SELECT count(*) AS count, round(sum(wait_dur) / 1e6, 3) AS wait_ms, reason, coalesce(op, name) AS op, python_line
FROM host_syncs
WHERE wait_dur > 0
GROUP BY 3, 4, 5
ORDER BY wait_ms DESC, 3, 4, 5
LIMIT $top;

-- Copies
-- Needs: launches
SELECT count(*) AS count, round(sum(dur) / 1e6, 3) AS total_ms, round(sum(bytes) / 1e6, 3) AS total_mb,
  round(CAST(sum(CASE WHEN dur > 0 THEN bytes END) AS DOUBLE) / sum(CASE WHEN gb_per_s IS NOT NULL THEN dur END), 1)
    AS gb_per_s,
  kind, host_memory
FROM memcpys
GROUP BY kind, host_memory
ORDER BY total_ms DESC, kind, host_memory
LIMIT $top;

-- What a change would gain, for the mean step
-- Needs: launches
WITH replays AS (
  SELECT 'kernels twice as fast' AS change, dur, new_dur FROM _with_kernels_twice_as_fast
  UNION ALL
  SELECT 'communication free', dur, new_dur FROM _with_free_collectives
  UNION ALL
  SELECT 'host twice as fast', dur, new_dur FROM _with_host_twice_as_fast
)
SELECT change, round(avg(dur) / 1e6, 3) AS now_ms, round(avg(new_dur) / 1e6, 3) AS predicted_ms,
  round(avg(dur) / nullif(avg(new_dur), 0), 2) AS speedup
FROM replays
GROUP BY change
ORDER BY predicted_ms, change;

-- Limits
-- Layout: prose
-- Needs: launches
SELECT 'These are replays of the recording. Work keeps its length whatever runs beside it, and a collective''s time '
  || 'includes its wait for other ranks, which are not replayed.' AS note;

-- The critical path of the longest step
-- Plot: timeline
-- Only: html
-- Needs: launches
SELECT p.ts, p.dur, bound AS lane, bound AS kind, name
FROM (SELECT trace_id, pid, ts, dur FROM step_spans ORDER BY dur DESC, trace_id, ts LIMIT 1) s
JOIN critical_path p ON p.trace_id = s.trace_id AND p.pid IS NOT DISTINCT FROM s.pid
WHERE p.ts >= s.ts AND p.ts < s.ts + s.dur;
