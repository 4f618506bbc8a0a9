// Compiles WGSL files with Tint, the compiler of Chrome, on a device that runs nothing.
//
//     NODE_PATH=FOLDER/node_modules node tint.cjs FILE...
//
// Prints "FILE: reason" for each file that is refused.

const { readFileSync } = require('node:fs');
const { pathToFileURL } = require('node:url');

async function refusal(device, code) {
  device.pushErrorScope('validation');
  device.createShaderModule({ code });
  const error = await device.popErrorScope();
  return error?.message.split('\n')[0];
}

async function main() {
  const { create } = await import(pathToFileURL(require.resolve('webgpu')));
  // Dawn shuts down if this is collected.
  globalThis.gpu = create(['backend=null']);
  const adapter = await gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: ['subgroups'] });
  for (const path of process.argv.slice(2)) {
    const reason = await refusal(device, readFileSync(path, 'utf8'));
    if (reason) {
      console.log(`${path}: ${reason}`);
    }
  }
  device.destroy();
  delete globalThis.gpu;
}

main();
