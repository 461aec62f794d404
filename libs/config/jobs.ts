export const jobSettings = {};
