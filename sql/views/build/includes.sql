-- One row per recorded include of a file. An include that its guard skips leaves no event, so the first includer
-- pays.
--
-- trace_id     The trace (`traces.trace_id`).
-- build        As in `compile_units`.
-- unit         As in `compile_units`.
-- id           The event (`events.id`).
-- header       The normalised path of the included file.
-- included_by  The normalised path of the header that includes the file; NULL if the source file includes it
--              directly.
-- chain        The file names of the headers that lead to the file, outermost first, joined by ` > `; NULL for a
--              direct include.
-- depth        The number of headers that lead to the file; 0 for a direct include.
-- ts           When the compiler entered the file, in ns since it started.
-- dur          The time in the file and all that it includes, in ns.
-- self_dur     `dur` less the time in the files that this file includes, in ns.
-- path         `header`, joined to `compile_units.directory` if it is relative and that is known.
-- is_library   Whether the file is other people's code: `is_library_path(path)`.
-- Needs: compilation
CREATE VIEW includes AS
SELECT trace_id, build, unit, id, header, included_by, chain, depth, ts, dur, self_dur, path, is_library
FROM _includes;

-- One row per build and included file.
--
-- build         As in `compile_units`.
-- header        The smallest of the spellings of the file in `includes.header`.
-- count         How often the file was included.
-- unit_count    The number of units that include the file.
-- direct_count  How often a source file included the file directly.
-- inclusive_ms  The sum of the durations of all includes of the file, in ms, with the files that it includes.
-- outermost_ms  `inclusive_ms`, but with a file that includes itself counted once. Headers contain one another, so
--               do not add rows.
-- self_ms       The time in the file alone, without the files that it includes, in ms. Rows may be added.
-- top_chain     The most frequent `includes.chain` that leads to the file; NULL if it is only included directly.
-- path          As in `includes`. It tells the files apart.
-- is_library    As in `includes`.
-- Needs: compilation
CREATE VIEW headers AS
WITH chains AS (
  SELECT build, path, chain, min(header) AS header, count(*) AS uses, count(*) FILTER (WHERE is_first) AS units,
    sum(dur) AS inclusive, sum(dur) FILTER (WHERE is_outermost) AS outermost, sum(self_dur) AS own
  FROM _includes
  GROUP BY build, path, chain
)
SELECT build, min(header) AS header, sum(uses) AS count, sum(units) AS unit_count,
  coalesce(sum(uses) FILTER (WHERE chain IS NULL), 0) AS direct_count,
  sum(inclusive) / 1e6 AS inclusive_ms, sum(outermost) / 1e6 AS outermost_ms, sum(own) / 1e6 AS self_ms,
  first_value(chain ORDER BY uses DESC, inclusive DESC, chain) FILTER (WHERE chain IS NOT NULL) AS top_chain,
  path, is_library_path(path) AS is_library
FROM chains
GROUP BY build, path;
