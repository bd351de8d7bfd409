-- The peak of memory on each device, and who holds it.
.default top=10

-- Peaks in the snapshots, and what the allocator held at the dump
-- Needs: memory_blocks
WITH held AS (
  SELECT trace_id, device, sum(bytes) AS bytes, sum(free_bytes) AS free_bytes, max(largest_free_bytes) AS largest
  FROM memory_segments
  GROUP BY trace_id, device
)
SELECT label, p.trace_id, p.device, round(peak_bytes / 1e6, 3) AS peak_mb, block_count AS blocks,
  round(end_bytes / 1e6, 3) AS end_mb, round(bytes / 1e6, 3) AS reserved_mb, round(free_bytes / 1e6, 3) AS free_mb,
  round(largest / 1e6, 3) AS largest_free_mb
FROM memory_peaks p
JOIN traces t ON t.trace_id = p.trace_id
LEFT JOIN held h ON h.trace_id = p.trace_id AND h.device = p.device
ORDER BY peak_bytes DESC, p.trace_id, p.device
LIMIT $top;

-- The lines that hold the highest of those peaks
-- Needs: memory_blocks
SELECT blocks, round(bytes / 1e6, 3) AS mb, round(peak_pct, 1) AS peak_pct, owner
FROM (SELECT trace_id, device FROM memory_peaks ORDER BY peak_bytes DESC, trace_id, device LIMIT 1) p
JOIN _peak_owners o ON o.trace_id = p.trace_id AND o.device = p.device
ORDER BY bytes DESC, owner
LIMIT $top;

-- Its largest blocks
-- Needs: memory_blocks
SELECT round(bytes / 1e6, 3) AS mb, round(dur / 1e6, 3) AS life_ms, block_id, owner
FROM (SELECT trace_id, device FROM memory_peaks ORDER BY peak_bytes DESC, trace_id, device LIMIT 1) p
JOIN memory_blocks b ON b.trace_id = p.trace_id AND b.device = p.device
WHERE at_peak
ORDER BY bytes DESC, block_id
LIMIT $top;

-- Requests that failed
-- Needs: memory_blocks
SELECT label, e.trace_id, json_get_int(args, 'Device Id') AS device,
  round(json_get_int(args, 'Bytes') / 1e6, 3) AS request_mb,
  round(json_get_int(args, 'Total Allocated') / 1e6, 3) AS allocated_mb,
  round(json_get_int(args, 'Total Reserved') / 1e6, 3) AS reserved_mb,
  round(json_get_int(args, 'Device Free') / 1e6, 3) AS device_free_mb
FROM events e JOIN traces t ON t.trace_id = e.trace_id
WHERE e.name = '[OutOfMemory]' AND format = 'torch-memory'
ORDER BY e.id
LIMIT $top;

-- Peaks, and the op that reached each
-- Needs: allocations
SELECT label, p.trace_id, coalesce(CAST(p.device AS TEXT), 'host') AS device, round(allocated_bytes / 1e6, 3) AS peak_mb,
  round(reserved_bytes / 1e6, 3) AS reserved_mb, round(earlier_bytes / 1e6, 3) AS earlier_mb, block_count AS blocks, step,
  op
FROM allocation_peaks p JOIN traces t ON t.trace_id = p.trace_id
-- A snapshot has no ops.
WHERE format <> 'torch-memory'
ORDER BY p.device IS NULL, peak_mb DESC, p.trace_id, p.device
LIMIT $top;

-- Who holds the first of those peaks
-- Needs: allocations
WITH sized AS (
  SELECT a.*, sum(bytes) OVER (PARTITION BY a.trace_id, a.device) AS peak
  FROM peak_allocations a JOIN traces t ON t.trace_id = a.trace_id
  WHERE format <> 'torch-memory'
),
blocks AS (
  SELECT * FROM sized QUALIFY rank() OVER (ORDER BY device IS NULL, peak DESC, trace_id, device) = 1
),
owners AS (
  SELECT unnest([1, 2, 3]) AS place, unnest(['op', 'module', 'annotation']) AS scope,
    unnest([op, module, annotation]) AS name, id, bytes, peak_pct
  FROM blocks
),
sums AS (
  SELECT place, scope, name, id IS NULL AS is_earlier, count(id) AS blocks, sum(bytes) AS bytes, sum(peak_pct) AS pct
  FROM owners
  GROUP BY 1, 2, 3, 4
)
SELECT scope, CASE WHEN is_earlier THEN '(before the recording)' ELSE coalesce(name, '(none)') END AS name, blocks,
  round(bytes / 1e6, 3) AS mb, round(pct, 1) AS peak_pct
FROM sums
QUALIFY row_number() OVER (PARTITION BY scope ORDER BY bytes DESC, sums.name) <= $top
  AND (scope = 'op' OR count(sums.name) OVER (PARTITION BY scope) > 0)
ORDER BY place, bytes DESC, 2;

-- The largest blocks at that peak
-- Needs: allocations
WITH sized AS (
  SELECT a.*, sum(bytes) OVER (PARTITION BY a.trace_id, a.device) AS peak
  FROM peak_allocations a JOIN traces t ON t.trace_id = a.trace_id
  WHERE format <> 'torch-memory'
),
blocks AS (
  SELECT * FROM sized QUALIFY rank() OVER (ORDER BY device IS NULL, peak DESC, trace_id, device) = 1
)
SELECT round(bytes / 1e6, 3) AS mb, round((freed_ts - ts) / 1e6, 3) AS life_ms, step, op, module, annotation
FROM blocks
WHERE id IS NOT NULL
ORDER BY bytes DESC, id
LIMIT $top;

-- Memory in use on the devices with the highest peaks
-- Plot: line
-- Only: drawn
-- Needs: allocations
WITH highest AS (
  SELECT trace_id, device FROM allocation_peaks
  QUALIFY device IS NOT NULL OR count(device) OVER () = 0
  ORDER BY allocated_bytes DESC, trace_id, device
  LIMIT 4
)
SELECT a.trace_id, a.device, ts, allocated_bytes
FROM allocations a JOIN highest h ON h.trace_id = a.trace_id AND coalesce(h.device, -1) = coalesce(a.device, -1)
ORDER BY a.trace_id, a.device, ts, id;
