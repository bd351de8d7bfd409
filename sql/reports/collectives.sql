-- Communication: what it costs, how much of it computation hides, and which rank the others wait for.
.default top=10

-- Communication by device, the most exposed first
-- Plot: bar
-- Needs: device_work
SELECT label, g.trace_id, g.device, round(exposed_comm_ms, 3) AS exposed_ms,
  round(total_comm_ms - exposed_comm_ms, 3) AS hidden_ms
FROM gpu_timeline g JOIN traces t ON t.trace_id = g.trace_id
-- Nsight Compute records no start times.
WHERE total_comm_ms > 0 AND format NOT LIKE 'ncu-%'
ORDER BY exposed_ms DESC, g.trace_id, g.device
LIMIT $top;

-- Collectives by size, over all traces; the best rate has the least waiting in it
-- Needs: device_work
SELECT collective, process_group, group_size, dtype, bytes, count(*) AS count,
  round(sum(dur) / 1e6, 3) AS total_ms, round(min(dur) / 1e3, 1) AS min_us, round(max(dur) / 1e3, 1) AS max_us,
  round(max(bus_gb_per_s), 1) AS best_bus_gb_per_s
FROM collectives
GROUP BY collective, process_group, group_size, dtype, bytes
ORDER BY total_ms DESC, collective, process_group, group_size, dtype, bytes
LIMIT $top;

-- The ranks that start last, in collectives that ran on all ranks at once; unless also shortest, doubt the clocks
-- Needs: device_work
SELECT last_rank AS rank, count(*) AS last_count,
  round(100.0 * count(*) / sum(count(*)) OVER (), 1) AS last_pct,
  round(sum(start_skew_dur) / 1e6, 3) AS total_skew_ms, round(max(start_skew_dur) / 1e6, 3) AS max_skew_ms,
  count(*) FILTER (WHERE shortest_rank = last_rank) AS also_shortest_count
FROM collective_skew
WHERE concurrent
GROUP BY last_rank
ORDER BY total_skew_ms DESC, rank
LIMIT $top;

-- The longest waits; where concurrent is false or the two ranks differ, doubt the clocks or the match
-- Needs: device_work
SELECT process_group, seq, collective, rank_count, last_rank, shortest_rank,
  round(start_skew_dur / 1e3, 1) AS start_skew_us, round(min_dur / 1e3, 1) AS min_us,
  round(max_dur / 1e3, 1) AS max_us, concurrent
FROM collective_skew
ORDER BY max_dur - min_dur DESC, process_group, seq
LIMIT $top;
