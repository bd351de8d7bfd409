-- Which of your own templates and files cause the time in instantiations. The time of a library's template goes to
-- the nearest own template above it. The rows add up to the build's `instantiation_ms`.
--
-- build       As in `compile_units`.
-- file        Where `owner` is declared; NULL without `-ftime-trace-verbose`. If `owner` is NULL: the innermost own
--             header that was being read, else the unit.
-- owner       The pattern of the own template; NULL where plain code uses a library's. Without
--             `-ftime-trace-verbose`, only names that start with `std::`, `boost::` or `__` count as a library's.
-- own_ms      The time in the instantiations of `owner` itself, in ms; NULL if there are none.
-- library_ms  The time in the instantiations of libraries that it causes, in ms; NULL if there are none.
-- total_ms    `own_ms` plus `library_ms`, with a NULL counted as 0.
-- Needs: compilation
CREATE VIEW template_blame AS
SELECT build, file, owner, sum(own_dur) / 1e6 AS own_ms, sum(library_dur) / 1e6 AS library_ms,
  (coalesce(sum(own_dur), 0) + coalesce(sum(library_dur), 0)) / 1e6 AS total_ms
FROM _template_blame
GROUP BY build, file, owner;

-- Which of your own files cause the time in includes. The time of a library's header goes to the nearest own file
-- above it. The rows add up to the build's `include_ms`.
--
-- build        As in `compile_units`.
-- file         An own header, as `includes.path`, or the unit where no own header is above.
-- own_ms       The time in the header alone, in ms; NULL for a unit.
-- library_ms   The time in the headers of libraries that it brings in, in ms; NULL if there are none.
-- total_ms     `own_ms` plus `library_ms`, with a NULL counted as 0.
-- top_library  The costliest library header that the file includes itself; NULL if there is none.
-- Needs: compilation
CREATE VIEW include_blame AS
WITH by_library AS (
  SELECT build, coalesce(own_file, unit) AS file, CASE WHEN is_direct_library THEN path END AS library,
    sum(self_dur) FILTER (WHERE is_library IS NOT TRUE) AS own, sum(self_dur) FILTER (WHERE is_library) AS others,
    sum(dur) AS inclusive
  FROM _includes
  GROUP BY 1, 2, 3
)
SELECT build, file, sum(own) / 1e6 AS own_ms, sum(others) / 1e6 AS library_ms,
  (coalesce(sum(own), 0) + coalesce(sum(others), 0)) / 1e6 AS total_ms,
  first_value(library ORDER BY inclusive DESC, library) FILTER (WHERE library IS NOT NULL) AS top_library
FROM by_library
GROUP BY build, file;
