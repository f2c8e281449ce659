// A group of event listeners on a socket, which are removed together when the socket passes to another user.

class Listeners {
  /**
   * @param {any} emitter
   * @param {Record<string, Function>} byEvent
   */
  constructor(emitter, byEvent) {
    this.emitter = emitter;
    this.byEvent = byEvent;
    for (const event of Object.keys(byEvent)) emitter.on(event, byEvent[event]);
  }

  remove() {
    for (const event of Object.keys(this.byEvent)) this.emitter.removeListener(event, this.byEvent[event]);
  }
}

module.exports = { Listeners };
