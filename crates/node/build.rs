//! Leaves the symbols of Node.js for it to fill in when it loads the module.

fn main() {
    napi_build::setup();
}
