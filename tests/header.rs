//! The committed header is what cbindgen makes of `src/ffi`.

use std::{env, fs};

const HEADER: &str = "include/voxkiln.h";

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings =
        cbindgen::Builder::new().with_config(config).with_src("src/ffi/mod.rs").generate();
    let mut made = Vec::new();
    bindings.unwrap().write(&mut made);
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(HEADER, &made).unwrap();
    }
    assert!(fs::read(HEADER).unwrap() == made, "{HEADER} is stale; run with UPDATE_HEADER=1");
}
