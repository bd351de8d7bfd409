-- `collectives` before its rates, with each rank's clock.
CREATE VIEW _collectives AS
WITH described AS (
  SELECT trace_id, id, rank, ts, dur, base_time_ns,
    replace(lower(coalesce(collective_args->>'Collective name', name)), '_', '') AS spelling,
    CAST(collective_args->>'Process Group Name' AS TEXT) AS process_group,
    json_get_int(collective_args, 'Group size') AS group_size,
    dtype_name(collective_args->>'dtype') AS dtype,
    greatest(json_get_int(collective_args, 'In msg nelems'),
             json_get_int(collective_args, 'Out msg nelems')) AS elements
  FROM _work
  WHERE kind = 'collective'
)
SELECT trace_id, id, rank,
  CAST(CASE
    WHEN spelling LIKE '%allreduce%' OR spelling LIKE '%crossdevicereduce%' THEN 'all_reduce'
    WHEN spelling LIKE '%reducescatter%' THEN 'reduce_scatter'
    WHEN spelling LIKE '%allgather%' THEN 'all_gather'
    WHEN spelling LIKE '%alltoall%' THEN 'all_to_all'
    WHEN spelling LIKE '%broadcast%' THEN 'broadcast'
    WHEN spelling LIKE '%send%' OR spelling LIKE '%recv%' THEN 'send_recv'
    WHEN spelling LIKE '%reduce%' THEN 'reduce'
  END AS TEXT) AS collective,
  process_group, group_size,
  CAST(row_number() OVER (PARTITION BY trace_id, process_group ORDER BY ts, id) AS BIGINT) - 1 AS seq,
  dtype, TRY_CAST(elements * dtype_bytes(dtype) AS BIGINT) AS bytes, ts, dur, base_time_ns
FROM described;

-- One row per collective kernel. Its time includes the wait for the other ranks, so its rates are lower bounds.
--
-- trace_id       The trace.
-- id             The event, as in `events`.
-- rank           As in `traces`.
-- collective     `all_reduce`, `reduce_scatter`, `all_gather`, `all_to_all`, `broadcast`, `send_recv` or `reduce`.
-- process_group, group_size  The group's name and its number of ranks; older traces lack them.
-- seq            Its place within the trace and group, from 0 in order of start.
-- dtype, bytes   Of the larger of its input and output.
-- ts, dur        Its start and length, in ns.
-- algo_gb_per_s  `bytes` over `dur`.
-- bus_gb_per_s   That times the share of the data that crosses each link, as nccl-tests reports it.
-- Needs: device_work
CREATE VIEW collectives AS
SELECT trace_id, id, rank, collective, process_group, group_size, seq, dtype, bytes, ts, dur,
  CAST(bytes AS DOUBLE) / nullif(dur, 0) AS algo_gb_per_s,
  CAST(bytes AS DOUBLE) / nullif(dur, 0) * CASE
    WHEN collective = 'all_reduce' THEN 2.0 * (group_size - 1) / nullif(group_size, 0)
    WHEN collective IN ('all_gather', 'reduce_scatter', 'all_to_all')
      THEN (group_size - 1.0) / nullif(group_size, 0)
    WHEN collective IS NOT NULL THEN 1.0
  END AS bus_gb_per_s
FROM _collectives;

-- One row per collective that two or more ranks took part in, matched by group and `seq`.
-- There is none where a rank is attached twice, or the ranks disagree on what it was.
--
-- process_group, seq, collective  As in `collectives`.
-- rank_count        The attached ranks that have it.
-- min_dur, max_dur  Its shortest and longest time on a rank, in ns. The shortest has the least waiting in it.
-- start_skew_dur, end_skew_dur  The latest start or end less the earliest, in ns of Unix time.
-- last_rank         The rank that started last, which the others waited for.
-- concurrent        Whether all had started before any ended. False casts doubt on the match or the clocks.
-- Needs: device_work
CREATE VIEW collective_skew AS
WITH timed AS (
  SELECT process_group, seq, collective, rank, dur,
    base_time_ns + ts AS started, base_time_ns + ts + dur AS ended
  FROM _collectives
  WHERE rank IS NOT NULL
)
SELECT process_group, seq, min(collective) AS collective, count(*) AS rank_count,
  min(dur) AS min_dur, max(dur) AS max_dur,
  CASE WHEN count(started) = count(*) THEN max(started) - min(started) END AS start_skew_dur,
  CASE WHEN count(ended) = count(*) THEN max(ended) - min(ended) END AS end_skew_dur,
  CASE WHEN count(started) = count(*) THEN first_value(rank ORDER BY started DESC, rank) END AS last_rank,
  CASE WHEN count(ended) = count(*) THEN max(started) < min(ended) END AS concurrent
FROM timed
GROUP BY process_group, seq
HAVING count(*) >= 2 AND count(DISTINCT rank) = count(*)
  AND min(coalesce(timed.collective, '')) = max(coalesce(timed.collective, ''));
