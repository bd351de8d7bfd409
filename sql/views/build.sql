-- One row per Clang trace. A sum over no events is NULL.
--
-- trace_id        The trace.
-- build           The `LABEL` of its argument; all unlabelled inputs form one build, NULL.
-- unit            The trace's name without `.json` and without CMake's `CMakeFiles/<target>.dir/`.
-- target          The CMake target.
-- source          The source file, if the optimiser ran.
-- start_epoch_us  When the compiler started, in microseconds of Unix time (BIGINT); from Clang 11.
-- total_ms, frontend_ms, backend_ms  The whole compilation, and its two halves.
-- instantiation_ms, instantiation_count  The time in instantiations, nested ones counted once, and their number.
-- include_ms, include_count  Likewise for included files. The two times overlap.
-- Needs: compilation
CREATE VIEW compile_units AS
SELECT trace_id, build, unit, target,
  normalize_path(first_value(subject ORDER BY ts) FILTER (WHERE name = 'OptModule')) AS source,
  min(base_time_ns + ts) FILTER (WHERE name = 'ExecuteCompiler') / 1000 AS start_epoch_us,
  sum(dur) FILTER (WHERE name = 'ExecuteCompiler') / 1e6 AS total_ms,
  sum(dur) FILTER (WHERE name = 'Frontend') / 1e6 AS frontend_ms,
  sum(dur) FILTER (WHERE name = 'Backend') / 1e6 AS backend_ms,
  sum(dur) FILTER (WHERE kind = 'instantiation' AND is_outermost) / 1e6 AS instantiation_ms,
  count(*) FILTER (WHERE kind = 'instantiation') AS instantiation_count,
  sum(dur) FILTER (WHERE kind = 'source' AND is_outermost) / 1e6 AS include_ms,
  count(*) FILTER (WHERE kind = 'source') AS include_count
FROM _clang_events
GROUP BY trace_id, build, unit, target;

-- Clang's own totals per unit. They include events too short to be recorded, and overlap one another.
--
-- trace_id, build, unit  As in `compile_units`.
-- phase      The name without `Total `.
-- count      The events of that name that are not inside another.
-- total_ms   Their time.
-- total_pct  Its share of the whole compilation.
-- parent, level  Its place in the tree of the main phases, whose siblings do not overlap; NULL for the others.
-- self_ms    For the main phases: `total_ms` less that of the children.
-- Needs: compilation
CREATE VIEW compile_phases AS
WITH totals AS (
  SELECT trace_id, build, unit, substr(name, 7) AS phase, count, dur
  FROM _clang_events
  WHERE kind = 'total'
),
tree AS (
  SELECT *,
    CAST(CASE
      WHEN phase IN ('Frontend', 'Backend') THEN 'ExecuteCompiler'
      WHEN phase = 'InstantiateFunction' THEN 'Frontend'
      WHEN phase IN ('Optimizer', 'CodeGenPasses') THEN 'Backend'
    END AS TEXT) AS parent
  FROM totals
),
placed AS (
  SELECT *,
    CASE WHEN phase = 'ExecuteCompiler' THEN 0 WHEN parent = 'ExecuteCompiler' THEN 1
      WHEN parent IS NOT NULL THEN 2 END AS level,
    max(CASE WHEN phase = 'ExecuteCompiler' THEN dur END) OVER unit_rows AS whole,
    CASE phase
      WHEN 'ExecuteCompiler' THEN sum(CASE WHEN parent = 'ExecuteCompiler' THEN dur END) OVER unit_rows
      WHEN 'Frontend' THEN sum(CASE WHEN parent = 'Frontend' THEN dur END) OVER unit_rows
      WHEN 'Backend' THEN sum(CASE WHEN parent = 'Backend' THEN dur END) OVER unit_rows
    END AS in_children
  FROM tree
  WINDOW unit_rows AS (PARTITION BY trace_id)
)
SELECT trace_id, build, unit, phase, count, dur / 1e6 AS total_ms,
  100.0 * dur / nullif(whole, 0) AS total_pct, parent, level,
  CASE WHEN level IS NOT NULL THEN (dur - least(coalesce(in_children, 0), dur)) / 1e6 END AS self_ms
FROM placed;

-- One row per instantiation of a template.
--
-- trace_id, build, unit  As in `compile_units`.
-- id         The event, as in `events`; `ancestors(id)` says why it was instantiated.
-- entity     `class` or `function`.
-- detail     The full name.
-- template, pattern  `template_name` and `template_pattern` of it.
-- namespace  `template` up to its first `::`.
-- arg_count, arg_depth  The number of its arguments, and how deep argument lists nest in it.
-- ts, dur    Its start and length, in ns.
-- own_dur    `dur` less the nearest instantiations inside, in ns.
-- caller_id  The nearest instantiation above.
-- nesting    The number of instantiations above.
-- recursion  How many of those have its pattern.
-- file, line  Where the template is declared; they need -ftime-trace-verbose.
-- Needs: compilation
CREATE VIEW instantiations AS
SELECT trace_id, build, unit, id,
  CAST(CASE name WHEN 'InstantiateClass' THEN 'class' ELSE 'function' END AS TEXT) AS entity,
  detail, template, pattern,
  CASE WHEN template LIKE '%::%' THEN CAST(split_part(template, '::', 1) AS TEXT) END AS namespace,
  CAST(array_length(template_args(detail)) AS BIGINT) AS arg_count, template_depth(detail) AS arg_depth,
  ts, dur, own_dur, caller_id, nesting, recursion, file, line
FROM _instantiations;

-- Instantiations across a build, by pattern: all of `std::vector<$>::push_back` in one row.
--
-- build            As in `compile_units`.
-- pattern, template  As in `instantiations`.
-- count            The instantiations.
-- outermost_count  Those not inside another of the pattern.
-- distinct_count, unit_count  The different full names, and the units that have one.
-- inclusive_ms     The sum of all durations; recursion counts many times.
-- outermost_ms     What would go if the template went. Groups contain one another, so do not add rows.
-- own_ms           The time in no nested instantiation. Rows may be added.
-- max_ms           The longest one.
-- max_recursion    The most of the pattern above one.
-- Needs: compilation
CREATE VIEW template_groups AS
SELECT build, pattern, min(first_template) AS template, count(*) AS count,
  count(*) FILTER (WHERE recursion = 0) AS outermost_count,
  count(DISTINCT detail_hash) AS distinct_count,
  count(*) FILTER (WHERE is_first_of_pattern) AS unit_count,
  sum(dur) / 1e6 AS inclusive_ms,
  sum(dur) FILTER (WHERE recursion = 0) / 1e6 AS outermost_ms,
  sum(own_dur) / 1e6 AS own_ms,
  max(dur) / 1e6 AS max_ms,
  max(recursion) AS max_recursion
FROM _instantiations
GROUP BY build, pattern;

-- Instantiations across a build, by full name.
--
-- build             As in `compile_units`.
-- detail, entity, pattern  As in `instantiations`.
-- count, unit_count  The instantiations, and the units that have one.
-- inclusive_ms, outermost_ms, own_ms  As in `template_groups`.
-- redundant_ms      `outermost_ms` less the costliest unit's share: at most this is saved by building it once.
-- extern_candidate  Whether `extern template` could do that: a function that can be named, in several units.
-- Needs: compilation
CREATE VIEW instantiation_summary AS
WITH sums AS (
  SELECT build, detail, name, count(*) AS count,
    count(*) FILTER (WHERE is_first_of_detail) AS unit_count,
    sum(dur) AS inclusive, sum(dur) FILTER (WHERE is_outermost_of_detail) AS outermost,
    sum(own_dur) AS own, max(unit_dur) AS costliest_unit
  FROM _instantiations
  GROUP BY build, detail, name
)
SELECT build, detail,
  CAST(CASE name WHEN 'InstantiateClass' THEN 'class' ELSE 'function' END AS TEXT) AS entity,
  template_pattern(detail) AS pattern, count, unit_count,
  inclusive / 1e6 AS inclusive_ms, outermost / 1e6 AS outermost_ms, own / 1e6 AS own_ms,
  (outermost - costliest_unit) / 1e6 AS redundant_ms,
  name <> 'InstantiateClass' AND unit_count > 1
    AND NOT regexp_like(detail, '\((lambda|anonymous|unnamed)') AS extern_candidate
FROM sums;

-- One row per included file. An include that its guard skips leaves no event, so the first includer pays.
--
-- trace_id, build, unit  As in `compile_units`.
-- id           The event, as in `events`.
-- header       Its normalised path.
-- included_by  That of the file that includes it; NULL for a direct include.
-- chain        The file names above it, outermost first, joined by ` > `.
-- depth        The number of those.
-- ts, dur      Its start and length, in ns.
-- self_dur     `dur` less that of the files that it includes, in ns.
-- Needs: compilation
CREATE VIEW includes AS
SELECT trace_id, build, unit, id, header, included_by, chain, depth, ts, dur, self_dur
FROM _includes;

-- Included files across a build.
--
-- build         As in `compile_units`.
-- header        The normalised path.
-- count, unit_count  How often it was read, and in how many units.
-- direct_count  How often a source file included it itself.
-- inclusive_ms  The sum of all durations.
-- outermost_ms  The same, with a header inside itself counted once.
-- self_ms       The time in no other header. Rows may be added.
-- top_chain     The most frequent way in which other headers lead to it.
-- Needs: compilation
CREATE VIEW headers AS
WITH chains AS (
  SELECT build, header, chain, count(*) AS uses, count(*) FILTER (WHERE is_first) AS units,
    sum(dur) AS inclusive, sum(dur) FILTER (WHERE is_outermost) AS outermost, sum(self_dur) AS own
  FROM _includes
  GROUP BY build, header, chain
)
SELECT build, header, sum(uses) AS count, sum(units) AS unit_count,
  coalesce(sum(uses) FILTER (WHERE chain IS NULL), 0) AS direct_count,
  sum(inclusive) / 1e6 AS inclusive_ms, sum(outermost) / 1e6 AS outermost_ms, sum(own) / 1e6 AS self_ms,
  first_value(chain ORDER BY uses DESC, inclusive DESC, chain) FILTER (WHERE chain IS NOT NULL) AS top_chain
FROM chains
GROUP BY build, header;

-- The back end's time per function.
--
-- trace_id, build, unit  As in `compile_units`.
-- symbol           The mangled name.
-- signature        `demangle(symbol)`.
-- pattern          `template_pattern(signature)`; group by it for families of functions.
-- opt_function_ms  Its `OptFunction` events: from Clang 13, the machine-code passes only.
-- pass_manager_ms  Its runs of the function pass manager; a lower bound in Clang 13.
-- total_ms         Both.
-- Needs: compilation
CREATE VIEW codegen_functions AS
WITH sums AS (
  SELECT trace_id, build, unit, subject AS symbol,
    sum(dur) FILTER (WHERE name = 'OptFunction') / 1e6 AS opt_function_ms,
    sum(dur) FILTER (WHERE name <> 'OptFunction') / 1e6 AS pass_manager_ms,
    sum(dur) / 1e6 AS total_ms
  FROM _clang_events
  WHERE name IN ('OptFunction', 'PassManager<Function>', 'PassManager<llvm::Function>')
    AND subject IS NOT NULL AND (name = 'OptFunction' OR NOT is_repeat)
  GROUP BY trace_id, build, unit, subject
)
SELECT trace_id, build, unit, symbol, demangle(symbol) AS signature,
  template_pattern(demangle(symbol)) AS pattern, opt_function_ms, pass_manager_ms, total_ms
FROM sums;

-- The builds labelled `before` and `after`, side by side. Times are wall time and move with the
-- machine's load; counts at -ftime-trace-granularity=0 do not.
--
-- scope      `unit`, `phase`, `template` (by pattern) or `header`; the last two use `outermost_ms`.
-- name       Which one.
-- status     `both`, `added` or `removed`; removed can mean "now too short to be recorded".
-- before_ms, after_ms  Its time in each; NULL where it is missing.
-- delta_ms   After less before, a missing side counting 0.
-- delta_pct  That as a share of `before_ms`.
-- before_count, after_count  Its count in each.
-- Needs: compilation
CREATE VIEW build_diff AS
WITH items AS (
  SELECT build, CAST('unit' AS TEXT) AS scope, unit AS name, total_ms AS ms, 1 AS count FROM compile_units
  UNION ALL SELECT build, 'phase', substr(name, 7), dur / 1e6, count FROM _clang_events WHERE kind = 'total'
  UNION ALL SELECT build, 'template', pattern, outermost_ms, count FROM template_groups
  UNION ALL SELECT build, 'header', header, outermost_ms, count FROM headers
),
sides AS (
  -- Added as whole nanoseconds, so that the order of the files does not show in the last digit.
  SELECT scope, name,
    sum(round(ms * 1e6)) FILTER (WHERE build = 'before') AS before_ns,
    sum(round(ms * 1e6)) FILTER (WHERE build = 'after') AS after_ns,
    coalesce(sum(count) FILTER (WHERE build = 'before'), 0) AS before_count,
    coalesce(sum(count) FILTER (WHERE build = 'after'), 0) AS after_count,
    CASE WHEN min(build) <> max(build) THEN 'both' WHEN min(build) = 'after' THEN 'added' ELSE 'removed' END AS status
  FROM items
  WHERE build IN ('before', 'after')
  GROUP BY scope, name
)
SELECT scope, name, CAST(status AS TEXT) AS status, before_ns / 1e6 AS before_ms, after_ns / 1e6 AS after_ms,
  (coalesce(after_ns, 0) - coalesce(before_ns, 0)) / 1e6 AS delta_ms,
  100 * (coalesce(after_ns, 0) - before_ns) / nullif(before_ns, 0) AS delta_pct,
  before_count, after_count
FROM sides;

-- One row per command in a `.ninja_log`. Once Ninja has compacted its log, `run` and `lane` mean little.
--
-- trace_id       The log.
-- build          As in `compile_units`.
-- run            The run of Ninja, from 1.
-- output, output_count  The first of its outputs, and their number.
-- start_ms, end_ms  Since the start of its run.
-- total_ms       Its duration.
-- lane           The lowest lane, from 0, that was free when it started.
-- latest         Whether it is the last step that made its output.
-- unit_trace_id  For a latest step: the attached Clang trace of its object file.
-- Needs: build_steps
CREATE VIEW build_steps AS
SELECT s.trace_id, build, run, output, output_count, start_ms, end_ms, end_ms - start_ms AS total_ms,
  lane, latest, f.trace_id AS unit_trace_id
FROM _ninja_steps s
LEFT JOIN (SELECT path, min(trace_id) AS trace_id FROM _files GROUP BY path) f ON f.path = s.trace_path;
