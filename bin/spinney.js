#!/usr/bin/env node
// The package.json beside this file makes it CommonJS, which Node starts sooner. A copy without that works too.
if (typeof require === 'function') require('../dist/cli.js');
else import('../dist/cli.js');
