export { zookeeperStore, type ZookeeperStoreOptions } from './stores/zookeeper/store.js';
