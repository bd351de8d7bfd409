-- Where a C++ build spends its time: phases, units, templates, headers and code generation.
.default top=10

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
SELECT concat_ws(': ', build, unit) AS unit, round(frontend_ms, 1) AS frontend_ms, round(backend_ms, 1) AS backend_ms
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

-- Instantiations that several units repeat
-- Needs: compilation
SELECT round(redundant_ms, 1) AS redundant_ms, round(outermost_ms, 1) AS outermost_ms, unit_count,
  extern_candidate, build, detail
FROM instantiation_summary
WHERE unit_count > 1
ORDER BY redundant_ms DESC, build, detail, entity
LIMIT $top;

-- Headers, with all that they include
-- Needs: compilation
SELECT round(outermost_ms, 1) AS outermost_ms, round(self_ms, 1) AS self_ms, unit_count, direct_count,
  build, header, top_chain
FROM headers
ORDER BY outermost_ms DESC, build, header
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
SELECT build, trace_id, run, count(*) AS step_count, max(end_ms) - min(start_ms) AS wall_ms,
  sum(total_ms) AS total_ms,
  round(CAST(sum(total_ms) AS DOUBLE) / nullif(max(end_ms) - min(start_ms), 0), 2) AS parallelism
FROM build_steps
GROUP BY build, trace_id, run
ORDER BY max(run) OVER (PARTITION BY trace_id) - run, trace_id
LIMIT $top;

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
