use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::hosts::on_every_host;
use crate::site::{Site, write};

fn program(path: PathBuf, script: &str) -> PathBuf {
    fs::set_permissions(write(&path, &format!("#!/bin/sh\n{script}")), Permissions::from_mode(0o755))
        .unwrap();
    path
}

/// As pipx and uv install a tool: a link on the PATH, to a virtual environment, made from a Python elsewhere.
fn install_tool(home: &Path) {
    let (tool, python) = (home.join(".local/share/pipx/venvs/tool"), home.join("miniforge"));
    write(python.join("conda-meta/history"), "conda\n");
    write(tool.join("pyvenv.cfg"), &format!("home = {}/bin\n", python.display()));
    write(tool.join("lib/module"), "pipx\n");
    let script = format!("cat {}/lib/module {}/conda-meta/history", tool.display(), python.display());
    fs::create_dir_all(home.join(".local/bin")).unwrap();
    symlink(program(tool.join("bin/tool"), &script), home.join(".local/bin/tool")).unwrap();
}

#[test]
fn toolchains_in_the_home_directory_run_and_their_neighbours_stay_closed() {
    on_every_host(|_| {
        let site = Site::new();
        let home = &site.home;
        install_tool(home);
        let cargo = program(home.join(".cargo/bin/cargo"), "cat $RUSTUP_HOME/settings.toml");
        write(home.join(".rustup/settings.toml"), "rustup\n");
        write(home.join(".pyenv/version"), "pyenv\n");
        write(home.join(".local/lib/python3.13/module"), "user\n");
        write(home.join(".tool-versions"), "asdf\n");
        write(home.join(".config/mise/config.toml"), "[env]\nKEY = 'canary'\n[tools]\nnode = '22'\n");

        let script = "tool; cargo; cat $PYENV_ROOT/version $PYTHONUSERBASE/lib/python3.13/module
            cat ~/.tool-versions ~/.config/mise/config.toml";
        assert_eq!(
            site.shell(script).printed(),
            "pipx\nconda\nrustup\npyenv\nuser\nasdf\n[tools]\nnode = \"22\"\n"
        );
        assert_eq!(
            (site.sandbox().find("cargo"), site.sandbox().find("absent")),
            (Some(cargo.clone()), None)
        );

        let secrets = [
            ".cargo/credentials.toml",
            ".npmrc",
            ".m2/settings.xml",
            ".local/share/keyring",
            "miniforge/.condarc",
        ];
        let mut acts = secrets.map(|name| format!("open({:?})", write(home.join(name), "canary"))).to_vec();
        symlink(home.join(".npmrc"), home.join(".local/bin/npmrc")).unwrap();
        acts.push(format!("open({cargo:?}, 'a')"));
        site.refuses(&acts);
    });
}

#[test]
fn a_named_toolchain_is_on_the_path_after_what_the_command_puts_first() {
    on_every_host(|_| {
        let mut site = Site::new();
        program(site.home.join("zig/bin/zig"), "echo named");
        site.config.toolchains.push(site.home.join("zig"));
        assert_eq!(site.run(&["zig"]).printed(), "named\n");
        program(site.work.join("bin/zig"), "echo first");
        site.command.path_first.push(site.work.join("bin"));
        assert_eq!(site.run(&["zig"]).printed(), "first\n");
    });
}
