//! The spec key `opaque`. The platform's tests call cuSPARSELt through it.

use crate::diff::project;

#[test]
fn the_room_must_hold_the_struct_of_every_release() {
    let header = |size: u32| format!("typedef struct {{ char data[{size}]; }} state; int start(state *it);");
    let tiny = project(&[("1.0", &header(64)), ("1.1", &header(16))]);
    tiny.append("specs/tiny.toml", "[struct.state]\nopaque = { size = 32, align = 8 }\n");
    tiny.refuses(&mut tiny.command(&["regenerate"]), &["64", "1.0", "specs/tiny.toml:"]);
    tiny.replace("specs/tiny.toml", "size = 32, align = 8", "size = 64, align = 3");
    tiny.refuses(&mut tiny.command(&["regenerate"]), &["power of two"]);
    tiny.replace("specs/tiny.toml", "align = 3", "align = 8");
    tiny.run(&["regenerate"]).expect(0);
}
