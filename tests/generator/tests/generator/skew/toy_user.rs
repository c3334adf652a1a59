//! Prints what two releases of the toy bindings see. An argument vouches for the library.

use toy::{Error, v1_0, v1_1};

fn show(release: &str, seen: toy::Result<String>) {
    match seen {
        Ok(values) => println!("{release}: {values}"),
        Err(Error::Load(error)) => println!("{release}: {:?}: {error}", error.kind()),
        Err(other) => panic!("{other}"),
    }
}

fn show_both() {
    let older = unsafe { v1_0::toy::get(1.5) };
    show("1.0", older.map(|(twice, info)| format!("{twice} {} {:?}", info.count, info.parts.map(|it| it.x))));
    let newer = unsafe { v1_1::toy::get(1.5) }.map(|(twice, info)| {
        format!("{twice} {} {:?} domain {}", info.count, info.parts.map(|it| it.x), info.domain)
    });
    show("1.1", newer);
    let older = unsafe { v1_0::toy::list(3) }.map(|infos| Vec::from_iter(infos.iter().map(|it| it.count)));
    show("1.0 list", older.map(|counts| format!("{counts:?}")));
    let newer = unsafe { v1_1::toy::list(3) }
        .map(|infos| Vec::from_iter(infos.iter().map(|it| (it.count, it.domain))));
    show("1.1 list", newer.map(|counts| format!("{counts:?}")));
}

fn main() {
    println!("{}", v1_0::toy::loaded_path().unwrap().display());
    show_both();
    if let Some(like) = std::env::args().nth(1) {
        unsafe { v1_0::toy::assume_compatible(&like) }.unwrap();
        assert!(unsafe { v1_0::toy::assume_compatible("1.0") }.is_err());
        show_both();
    }
}
