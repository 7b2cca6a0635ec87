// Loaded into the real command with --require, so that its leases look like those of another machine.
require("node:os").hostname = () => "other-host";
