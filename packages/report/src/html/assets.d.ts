// What build-assets.mjs makes from browser/ and styles/.
export const reportScript: string;
export const reportStyle: string;
export const runStyle: string;
export const standaloneStyle: string;
