-- The headers worth precompiling: one row per target and library header that two or more of its units include
-- outside any other library header. These seldom change and do not overlap, so rows may be added.
--
-- build       As in `compile_units`.
-- target      As in `compile_units`.
-- path        As in `includes`.
-- unit_count  The number of units that include the header so. Only units of role `object` count.
-- unit_pct    `unit_count` as a percentage of the target's units.
-- total_ms    The time in the header and all that it includes, in ms.
-- saving_ms   `total_ms` less the share of the costliest unit, in ms. It is an upper bound, since the precompiled
--             file must be written and read.
-- Needs: compilation
CREATE VIEW pch_candidates AS
WITH sums AS (
  SELECT build, target, path, count(*) AS unit_count, sum(dur) AS total, max(dur) AS costliest
  FROM _library_includes
  GROUP BY build, target, path
), shares AS (
  -- The row without a path counts all units, so it has the most.
  SELECT *, 100.0 * unit_count / max(unit_count) OVER (PARTITION BY build, target) AS unit_pct FROM sums
)
SELECT build, target, path, unit_count, unit_pct, total / 1e6 AS total_ms, (total - costliest) / 1e6 AS saving_ms
FROM shares
WHERE path IS NOT NULL AND unit_count > 1;

-- What precompiled headers and modules cost: one row per build and file.
--
-- build       As in `compile_units`.
-- file        The normalised path of the `.pch`, `.gch` or `.pcm`, from its last `CMakeFiles/` on.
-- build_ms    The whole time of the units that write the file, in ms; NULL if none is attached.
-- write_ms    The part of that time in which the file is written, in ms; NULL if none was recorded.
-- unit_count  The number of units that read the file. A read under the granularity is not seen, and a module's own
--             back end is no reader.
-- read_ms     The time in which they read it, in ms; NULL if none was recorded.
-- Needs: compilation
CREATE VIEW precompiled_files AS
SELECT build, file, sum(build_dur) / 1e6 AS build_ms, sum(write_dur) / 1e6 AS write_ms,
  count(*) FILTER (WHERE is_read) AS unit_count, sum(read_dur) / 1e6 AS read_ms
FROM _precompiled_uses
GROUP BY build, file;
