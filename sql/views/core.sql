-- One row per event, with the frames above it; for device work, those of its launch.
--
-- trace_id     The trace.
-- id           The event, as in `events`.
-- kind         As in `events`.
-- name         Its name; for an instantiation or an include, its `detail`.
-- ts, dur, self_dur  As in `events`, in ns.
-- stack        The names above it, outermost first, joined by ` > `; NULL at a root and for
--              unlinked work. Past 32 KiB the outer frames give way to `…`.
-- python_line  The innermost `file(line): function` in the stack; it needs with_stack=True.
CREATE VIEW call_stacks AS
SELECT trace_id, id, kind, name, ts, dur, self_dur, stack, python_line
FROM _call_stacks;
