-- One row per Clang trace: the time that one unit took to compile, in all and by activity.
--
-- trace_id             The trace (`traces.trace_id`).
-- build                The `LABEL` of the `LABEL=PATH` argument that attached the trace. NULL without a label: all
--                      such traces form one build.
-- unit                 The trace's name without `.json` and without CMake's `CMakeFiles/<target>.dir/`.
-- target               The CMake target; NULL if the path has no `CMakeFiles/<target>.dir/`.
-- source               The normalised path of the source file; NULL if no `OptModule` event was recorded.
-- start_epoch_us       When the compiler started, in microseconds of Unix time; NULL before Clang 11, and in a
--                      trace that is cut short.
-- total_ms             The time of the whole compilation, in ms; NULL in a trace that is cut short.
-- frontend_ms          The time in the front end, which parses, instantiates and emits IR, in ms; NULL if no
--                      `Frontend` event was recorded.
-- backend_ms           The time in the back end, which optimises and emits machine code, in ms; NULL if no
--                      `Backend` event was recorded.
-- instantiation_ms     The time in template instantiations, in ms, with nested ones counted once; NULL if none was
--                      recorded.
-- instantiation_count  The number of recorded instantiations, nested ones included.
-- include_ms           The time in included files, in ms, with nested ones counted once; NULL if none was recorded.
--                      It overlaps `instantiation_ms`, since a header can instantiate templates.
-- include_count        The number of recorded includes, nested ones included.
-- other_ms             `total_ms` less `frontend_ms` and `backend_ms`, with a NULL half counted as 0. Reading and
--                      writing precompiled files can lie here.
-- ast_read_ms          The time to read precompiled headers and modules, in ms; NULL if none was recorded.
-- ast_write_ms         The time to write a precompiled header or module, in ms; NULL if none was recorded.
-- directory            The compiler's working directory, from the `compile_commands.json` at the top of the folder
--                      that was attached; NULL without one.
-- arch                 The GPU architecture of a device pass of HIP, CUDA or OpenMP; NULL for the host.
-- role                 `device` for a device pass, `pch` for the writer of a precompiled header, `module` for a pass
--                      over a module, else `object`.
-- Needs: compilation
CREATE VIEW compile_units AS
SELECT trace_id, build, unit, target, normalize_path(source) AS source, start_ns / 1000 AS start_epoch_us,
  dur / 1e6 AS total_ms, frontend_dur / 1e6 AS frontend_ms, backend_dur / 1e6 AS backend_ms,
  instantiation_dur / 1e6 AS instantiation_ms, instantiation_count, include_dur / 1e6 AS include_ms, include_count,
  (dur - coalesce(frontend_dur, 0) - coalesce(backend_dur, 0)) / 1e6 AS other_ms,
  ast_read_dur / 1e6 AS ast_read_ms, ast_write_dur / 1e6 AS ast_write_ms, directory, arch, role
FROM _compile_units;
