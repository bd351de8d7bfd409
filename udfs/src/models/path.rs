//! One spelling for a path, found without the file system: traces come from other machines.

/// Uses `/` throughout, drops empty and `.` parts, and lets `..` remove the part before it.
pub fn normalize_path(path: &str) -> String {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let root_len = match path.as_bytes() {
        [b'/' | b'\\', ..] => 1,
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => 3,
        _ => 0,
    };
    let (root, rest) = path.split_at(root_len);
    let mut parts = Vec::new();
    for part in rest.split(SEPARATORS) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => {
                parts.pop();
            }
            // Nothing lies above a root.
            ".." if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    root.replace('\\', "/") + &parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths() {
        for (path, normal) in [
            ("../src/app/../../include/a.h", "../include/a.h"),
            ("../../a.h", "../../a.h"),
            ("/usr/bin/../lib/./a.h", "/usr/lib/a.h"),
            ("/../a.h", "/a.h"),
            (r"C:\Program Files\sys/stat.h", "C:/Program Files/sys/stat.h"),
            (r"C:\..\a.h", "C:/a.h"),
            ("./src//a.h", "src/a.h"),
            (r"src\external/../Arena.h", "src/Arena.h"),
            ("", ""),
        ] {
            assert_eq!(normalize_path(path), normal);
        }
    }
}
