-- What would shorten a C++ build, and where its time goes: units, templates, headers, steps and links.
.default top=10

-- The changes that would save most compiler time; each is an upper bound, and they overlap
-- Layout: prose
-- Needs: compilation
WITH precompiling AS (
  SELECT *, row_number() OVER (PARTITION BY build, target ORDER BY saving_ms DESC, path) AS place FROM pch_candidates
),
shared_includes AS (
  SELECT build, own_file, path, count(*) AS unit_count, (sum(dur) - max(dur)) / 1e6 AS saving_ms
  FROM _includes
  WHERE is_direct_library AND own_file IS NOT NULL
  GROUP BY build, own_file, path
),
changes AS (
  SELECT build, 'pch' AS sort, sum(round(saving_ms * 1e3)) / 1e3 AS saving_ms,
    concat('Precompile the library headers of ', coalesce('the target ' || target, 'the build')) AS change,
    concat(count(*), ' of them are parsed again in up to ', max(unit_count), ' units (pch_candidates), most of all ',
      string_agg(path, ', ' ORDER BY place) FILTER (WHERE place <= 3), '.') AS evidence
  FROM precompiling
  GROUP BY build, target
  UNION ALL
  SELECT build, 'include', saving_ms, concat('Include ', path, ' where it is used, and not in ', own_file),
    concat('That header brings it into ', unit_count, ' units (include_blame). The bound holds if only one needs it.')
  FROM shared_includes
  UNION ALL
  SELECT build, 'extern', redundant_ms,
    concat('Declare extern template ', CASE WHEN length(detail) > 160 THEN left(pattern, 160) ELSE detail END),
    concat(unit_count, ' units instantiate it (instantiation_summary). An inline function is instantiated anyway.')
  FROM instantiation_summary
  WHERE extern_candidate
  UNION ALL
  SELECT build, 'template', total_ms, concat('Simplify your template ', left(owner, 160), ', or use it less'),
    concat('Of its time, ', round(100 * coalesce(library_ms, 0) / nullif(total_ms, 0))::BIGINT,
      '% is in the templates of libraries that it calls for (template_blame).')
  FROM template_blame
  WHERE owner IS NOT NULL
  UNION ALL
  SELECT build, 'object', (sum(dur) - max(dur)) / 1e6, concat('Compile ', source, ' once, in a library'),
    concat('The targets ', string_agg(target, ', ' ORDER BY target), ' each compile it (compile_units).')
  FROM _compile_units
  WHERE role = 'object' AND source IS NOT NULL
  GROUP BY build, source
  HAVING min(target) <> max(target)
),
best AS (
  SELECT * FROM changes QUALIFY row_number() OVER (PARTITION BY build, sort ORDER BY saving_ms DESC, change) <= 2
),
ranked AS (
  SELECT c.*, 100 * saving_ms / build_ms AS build_pct,
    row_number() OVER (PARTITION BY c.build ORDER BY saving_ms DESC, change) AS place
  FROM (SELECT build, nullif(sum(dur), 0) / 1e6 AS build_ms FROM _compile_units GROUP BY build) b
  JOIN best c ON c.build IS NOT DISTINCT FROM b.build
)
SELECT concat(build || ': ', place, '. ', change, ': up to ',
  CASE WHEN saving_ms < 1000 THEN round(saving_ms)::BIGINT || ' ms' ELSE round(saving_ms / 1e3, 1) || ' s' END, ', ',
  round(build_pct, 1), '% of the compiler''s time.') AS change, evidence
FROM ranked
WHERE place <= least($top, 5) AND build_pct >= 0.5
ORDER BY build, place;

-- Compiler time by main phase, added over the units
-- Needs: compilation
WITH sums AS (
  -- Added as whole microseconds, so that the order of the files cannot change a digit.
  SELECT build, level, parent, phase, count(*) AS unit_count,
    sum(round(total_ms * 1e3)) AS total_us, sum(round(self_ms * 1e3)) AS self_us
  FROM compile_phases
  WHERE level IS NOT NULL
  GROUP BY build, level, parent, phase
)
SELECT build, phase, parent, unit_count, round(total_us / 1e3, 1) AS total_ms, round(self_us / 1e3, 1) AS self_ms,
  round(100 * total_us / nullif(max(total_us) OVER (PARTITION BY build), 0), 1) AS build_pct
FROM sums
ORDER BY build, level, total_us DESC, phase
-- A build has six.
LIMIT 6 * $top;

-- The slowest units
-- Plot: bar
-- Needs: compilation
SELECT concat_ws(': ', build,
    CASE WHEN count(*) OVER (PARTITION BY build, unit) > 1 THEN concat(unit, ' (' || target || ')') ELSE unit END) AS unit,
  round(frontend_ms, 1) AS frontend_ms, round(backend_ms, 1) AS backend_ms, round(other_ms, 1) AS other_ms
FROM compile_units
ORDER BY total_ms DESC, trace_id
LIMIT $top;

-- Templates by the time that would go with them; they contain one another, so only own_ms adds up
-- Needs: compilation
SELECT round(outermost_ms, 1) AS outermost_ms, round(own_ms, 1) AS own_ms, count, distinct_count, unit_count,
  max_recursion, build, pattern
FROM template_groups
ORDER BY outermost_ms DESC, build, pattern
LIMIT $top;

-- Instantiations that several units repeat; only saving_ms adds up
-- Needs: compilation
SELECT round(redundant_ms, 1) AS redundant_ms, round(saving_ms, 1) AS saving_ms,
  round(outermost_ms, 1) AS outermost_ms, unit_count, extern_candidate, build, detail
FROM instantiation_summary
WHERE unit_count > 1
ORDER BY redundant_ms DESC, build, detail, entity
LIMIT $top;

-- Headers, with all that they include
-- Needs: compilation
SELECT round(outermost_ms, 1) AS outermost_ms, round(self_ms, 1) AS self_ms, unit_count, direct_count,
  build, header, top_chain
FROM headers
ORDER BY outermost_ms DESC, build, header, path
LIMIT $top;

-- Your own files, by the includes that they cause
-- Needs: compilation
SELECT round(total_ms, 1) AS total_ms, round(own_ms, 1) AS own_ms, round(library_ms, 1) AS library_ms, build, file,
  top_library
FROM include_blame
ORDER BY total_ms DESC, build, file
LIMIT $top;

-- Your own templates and files, by the instantiations that they cause
-- Needs: compilation
SELECT round(total_ms, 1) AS total_ms, round(own_ms, 1) AS own_ms, round(library_ms, 1) AS library_ms, build, owner, file
FROM template_blame
ORDER BY total_ms DESC, build, owner, file
LIMIT $top;

-- Headers to precompile
-- Needs: compilation
SELECT round(saving_ms, 1) AS saving_ms, round(total_ms, 1) AS total_ms, unit_count, round(unit_pct, 1) AS unit_pct,
  build, target, path
FROM pch_candidates
ORDER BY saving_ms DESC, build, target, path
LIMIT $top;

-- Precompiled headers and modules
-- Needs: compilation
SELECT round(build_ms, 1) AS build_ms, round(write_ms, 1) AS write_ms, round(read_ms, 1) AS read_ms, unit_count,
  build, file
FROM precompiled_files
ORDER BY build_ms DESC, build, file
LIMIT $top;

-- Parsing
-- Needs: compilation
SELECT round(self_ms, 1) AS self_ms, round(total_ms, 1) AS total_ms, count, unit_count, build, name, detail
FROM parse_costs
ORDER BY self_ms DESC, build, name, detail
LIMIT $top;

-- Constant evaluation
-- Needs: compilation
SELECT round(self_ms, 1) AS self_ms, round(total_ms, 1) AS total_ms, count, unit_count, build, name, detail
FROM constant_evaluations
ORDER BY self_ms DESC, build, name, detail
LIMIT $top;

-- Code generation by family of functions
-- Needs: compilation
SELECT round(sum(round(total_ms * 1e3)) / 1e3, 1) AS total_ms, count(*) AS function_count, build, pattern
FROM codegen_functions
GROUP BY build, pattern
ORDER BY total_ms DESC, build, pattern
LIMIT $top;

-- Runs of Ninja, the latest first
-- Needs: build_steps
SELECT build, trace_id, run, step_count, wall_ms, total_ms, round(parallelism, 2) AS parallelism, max_jobs, serial_ms
FROM build_runs
ORDER BY max(run) OVER (PARTITION BY trace_id) - run, trace_id
LIMIT $top;

-- The longest steps that the last run waited for; after all_busy, more jobs may have helped
-- Needs: build_steps
WITH last_run AS (
  SELECT * FROM build_critical_path QUALIFY run = max(run) OVER (PARTITION BY trace_id)
)
SELECT build, trace_id, position, start_ms, total_ms, gap_ms, all_busy, output
FROM last_run
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY total_ms DESC, position) <= $top
ORDER BY trace_id, position
LIMIT 2 * $top;

-- The longest steps of Ninja's last run
-- Plot: timeline
-- Needs: build_steps
WITH last_run AS (
  SELECT * FROM build_steps QUALIFY run = max(run) OVER (PARTITION BY trace_id)
)
SELECT trace_id, lane, start_ms, total_ms, output
FROM last_run
ORDER BY total_ms DESC, trace_id, output
LIMIT 5 * $top;

-- Your own files that cost most to touch
-- Needs: build_deps
SELECT rebuild_ms, max_ms, output_count, build, file
FROM rebuild_costs
WHERE NOT is_library_path(file)
ORDER BY rebuild_ms DESC, output_count DESC, trace_id, file
LIMIT $top;

-- Links by phase; the phases overlap
-- Needs: linking
SELECT round(total_ms, 1) AS total_ms, round(total_pct, 1) AS total_pct, build, output, phase
FROM link_phases
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY total_ms DESC, phase) <= 5
ORDER BY max(total_ms) OVER (PARTITION BY trace_id) DESC, trace_id, total_ms DESC, phase
LIMIT $top;
