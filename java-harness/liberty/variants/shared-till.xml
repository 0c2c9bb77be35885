<server>
    <library id="till-core">
        <file name="${server.config.dir}/libraries/till.jar"/>
    </library>
    <webApplication id="till" name="till" location="thin/till.war" contextRoot="till">
        <classloader commonLibraryRef="till-core"/>
    </webApplication>
</server>
