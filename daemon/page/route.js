// The address's fragment says what is shown, so that any view can be shared as a link.

/** @returns {Route & {token?: string}} */
export const readRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Route} route */
export const href = (route) => `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;

/** @param {Jvm} jvm @param {Route} [rest] @returns {Route} */
export const routeTo = (jvm, rest) => ({ jvm: jvm.name, pid: String(jvm.pid), ...rest });

/**
 * A link outlives a restart: without its pid, it means the JVM that has the name now.
 * @param {Jvm[]} jvms @param {Route} route
 */
export function routedJvm(jvms, route) {
  if (!route.jvm && !route.pid) return jvms.length === 1 ? jvms[0] : undefined;
  const named = jvms.filter((jvm) => !route.jvm || jvm.name === route.jvm);
  return named.find((jvm) => String(jvm.pid) === route.pid) ?? (route.jvm ? named[0] : undefined);
}
