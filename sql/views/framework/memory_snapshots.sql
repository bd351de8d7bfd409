-- One row per block in a PyTorch memory snapshot. A block is older than the history if it is freed, or still held at
-- the dump, without its allocation having been recorded.
--
-- trace_id   The snapshot (`traces.trace_id`).
-- block_id   A number that no other block of the snapshot has.
-- device     The index of the device.
-- stream     The stream that the block was allocated on, as a handle; NULL if not recorded.
-- address    The address of the block. Later blocks use it again.
-- bytes      The bytes that were asked for. The allocator rounds them up.
-- alloc_seq  The place of the allocation in the device's history, from 0; NULL for an older block.
-- free_seq   The place of the release; NULL for a block that was never freed.
-- ts         The Unix time of the allocation, in ns; NULL for an older block, or if the history has no times.
-- dur        The lifetime, in ns; NULL unless both ends have a time.
-- at_peak    Whether the block is in use at the peak of its device (`memory_peaks`).
-- owner      The innermost Python line outside PyTorch, else the innermost Python line, else the autograd node of
--            the backward pass; NULL if there is none.
-- stack      The Python frames, outermost first, joined by ` > `; NULL if there are none.
-- Needs: memory_blocks
CREATE VIEW memory_blocks AS
SELECT trace_id, block_id, device, stream, address, bytes, alloc_seq, free_seq, ts, dur, at_peak, owner, stack
FROM _memory_blocks;

-- One row per block of a memory snapshot and frame of its stack, C++ frames too.
--
-- trace_id   The snapshot (`traces.trace_id`).
-- block_id   The block (`memory_blocks.block_id`).
-- depth      The place in the stack; 0 is innermost.
-- file       The source file or library.
-- line       The line in that file; 0 where the recorder did not know it.
-- name       The function.
-- is_python  Whether `file` ends in `.py` or starts with `<`.
-- Needs: memory_blocks
CREATE VIEW memory_frames AS
SELECT trace_id, block_id, depth, file, line, name, is_python FROM _memory_frames;

-- One row per device of a memory snapshot that has a block: the first moment at which most memory was in use.
--
-- trace_id     The snapshot (`traces.trace_id`).
-- device       The index of the device.
-- peak_bytes   The sum of `memory_blocks.bytes` over the blocks in use at the peak.
-- seq          The place in the device's history at which the peak was reached; NULL if that was before the history.
-- ts           The Unix time of the peak, in ns; NULL where `seq` is, or if the history has no times.
-- block_count  The number of blocks in use at the peak.
-- start_bytes  The bytes in use before the history.
-- end_bytes    The bytes in use at the dump.
-- Needs: memory_blocks
CREATE VIEW memory_peaks AS
SELECT trace_id, device, peak_bytes, seq, ts, block_count, start_bytes, end_bytes FROM _memory_peaks;

-- One row per piece of memory that PyTorch's allocator held at the dump of a snapshot. Much free memory with a small
-- `largest_free_bytes` is fragmentation.
--
-- trace_id            The snapshot (`traces.trace_id`).
-- device              The index of the device.
-- stream              The stream that the segment serves, as a handle.
-- address             The address of the segment.
-- type                The allocator's pool: `small` or `large`.
-- bytes               The size of the segment.
-- used_bytes          The bytes of its blocks that are in use, as the allocator rounds them.
-- free_bytes          The bytes of its other blocks, which are cached.
-- largest_free_bytes  The largest of those; 0 if there is none.
-- Needs: memory_blocks
CREATE VIEW memory_segments AS
SELECT trace_id, device, stream, address, type, bytes, used_bytes, free_bytes, largest_free_bytes
FROM _memory_segments;

-- One row per device of a snapshot and owner of blocks at its peak.
CREATE VIEW _peak_owners AS
WITH sums AS (
  SELECT trace_id, device,
    CASE WHEN owner IS NOT NULL THEN owner WHEN alloc_seq IS NULL THEN '(before the recording)' ELSE '(no stack)' END
      AS holder,
    count(*) AS blocks, sum(bytes) AS bytes
  FROM _memory_blocks
  WHERE at_peak
  GROUP BY 1, 2, 3
)
SELECT trace_id, device, holder AS owner, blocks, bytes,
  100.0 * bytes / nullif(sum(bytes) OVER (PARTITION BY trace_id, device), 0) AS peak_pct
FROM sums;
