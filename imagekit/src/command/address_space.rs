//! Running under a cap on the address space, as `ulimit -v` and some clusters set.

/// Under a cap, starts the command again with one heap for all threads, unless `MALLOC_ARENA_MAX` says otherwise.
///
/// glibc reserves 64 MiB for each thread's own, whenever that much is left. It may be the last, and a small allocation that
/// fails cannot be reported.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn share_one_heap() {
    use std::env;
    use std::os::unix::process::CommandExt;

    const ARENAS: &str = "MALLOC_ARENA_MAX";
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let mut caps = limits.lines().filter_map(|line| line.strip_prefix("Max address space"));
    let mut args = env::args_os();
    if caps.any(|caps| !caps.trim_start().starts_with("unlimited"))
        && env::var_os(ARENAS).is_none()
        && let (Ok(program), Some(name)) = (env::current_exe(), args.next())
    {
        // If that fails, this process can still do the work.
        _ = std::process::Command::new(program).arg0(name).args(args).env(ARENAS, "1").exec();
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn share_one_heap() {}
