//! Compiles the API with protox, so that no protoc is needed.
//!
//! `proto` is a link to the workspace's directory, which `cargo package` turns into a copy.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto/plugin.proto");
    let descriptors = protox::compile(["plugin.proto"], ["proto"])?;
    tonic_prost_build::configure()
        .bytes(".plugin.File.chunk")
        .btree_map(".")
        .build_transport(false)
        .compile_fds(descriptors)?;
    Ok(())
}
