<module xmlns="urn:jboss:module:1.9" name="com.acme.text">
    <resources>
        <resource-root path="text-2.0.jar"/>
    </resources>
</module>
