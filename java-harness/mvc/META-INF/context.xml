<Context reloadable="true"/>
